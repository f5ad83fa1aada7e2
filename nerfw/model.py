"""A trained pipeline: it tags text, and is saved and loaded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from importlib.metadata import version
from itertools import count, repeat
from math import isnan
from pathlib import Path
from typing import Any, TypeVar

from nerfw import folder
from nerfw.config import SLOT_KINDS, Config, kind_of
from nerfw.data import Document, PathName, in_groups
from nerfw.errors import ConfigError, InputError, ModelError, PluginError
from nerfw.io.state import checksum
from nerfw.native.forking import no_forks
from nerfw.pipeline import Pipeline
from nerfw.registry import Registry, default_registry, portable

Frame = TypeVar("Frame")


class Model:
    """A trained pipeline. `nerfw.train` and `nerfw.load` give one."""

    def __init__(
        self,
        pipeline: Pipeline,
        labels: Sequence[str],
        training: folder.Training | None = None,
        fingerprint: str | None = None,
    ) -> None:
        self.pipeline = pipeline
        self.labels = list(labels)
        self.training = training
        self._fingerprint = fingerprint
        self._adjusted_from: str | None = None

    def __repr__(self) -> str:
        config = self.config
        steps = [choice.use for choice in (config.tagger, *config.stages.values()) if choice]
        return f"<nerfw.Model {config.language.code} {' > '.join(steps)}: {', '.join(self.labels)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A model is copied, and sent to another process, as the files that `save` would write."""
        registry = portable(self.pipeline.registry)
        return partial(load, jobs=self.pipeline.jobs, registry=registry), (self.files(),)

    @property
    def config(self) -> Config:
        """Every choice and option that it was trained with."""
        return self.pipeline.config

    @property
    def fingerprint(self) -> str:
        """The model's identity: a hash of its labels, its config and all that it learned."""
        self._fingerprint = self._fingerprint or self._packed()[0].identity
        return self._fingerprint

    def tag(self, text: str | Document, *, keep_entities: bool = False) -> Document:
        """A new document with the entities found in one text. `tag_many` is faster for several."""
        return next(self._tagged([_as_document(1, text)], keep_entities))

    def tag_many(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False
    ) -> Iterator[Document]:
        """Tag a stream in order, a batch at a time. A string's id is its number, from 1.

        `keep_entities` skips the tagger, and runs the stages on the documents' own entities.
        """
        groups = in_groups(as_documents(texts))
        return (document for group in groups for document in self._tagged(group, keep_entities))

    def tag_frame(
        self,
        frame: Frame,
        text: str = "text",
        *,
        id: str | None = None,
        columns: Sequence[str] = (),
    ) -> Frame:
        """From a pandas or polars frame of notes, one with a row per entity, as `tag` writes CSV.

        `text` and `id` name columns. `columns` are copied to the entities' rows.
        """
        from nerfw.frames import tag_frame

        flags = self.pipeline.gives_flags
        tagged: Frame = tag_frame(self.tag_many, frame, text, id, columns, flags)
        return tagged

    def adjusted(
        self, settings: Mapping[str, Any] | None = None, *, corrections: PathName | None = None
    ) -> "Model":
        """This model with other stages, or with a file of corrections. Nothing is retrained.

        `settings` has the keys `stages.NAME` and `stages.NAME.OPTION`, as `--set` does.
        """
        if not (settings or corrections):
            return self
        from nerfw.recipes.adjusting import adjusted_config  # Tagging seldom needs recipes.
        from nerfw.terms.corrections import correction_settings

        settings = {
            **(settings or {}),
            **(correction_settings(Path(corrections), self.labels) if corrections else {}),
        }
        config = adjusted_config(self.config, settings, self.pipeline.registry)
        model = Model(self.pipeline.with_stages(config), self.labels, self.training)
        model._adjusted_from = self._adjusted_from or self._fingerprint
        return model

    def save(self, path: PathName) -> None:
        """Write a model folder. It replaces an earlier model there, and nothing else."""
        manifest, files = self._packed()
        folder.write_files(Path(path), files)
        self._fingerprint = manifest.identity

    def files(self) -> dict[str, bytes]:
        """What `save` would write, by relative path. `load` takes this in place of a folder."""
        return self._packed()[1]

    def _tagged(self, group: list[Document], keep: bool) -> Iterator[Document]:
        if keep and (plain := [document for document in group if not document.annotated]):
            raise InputError(
                f"Document {plain[0].id!r} is not annotated, so it has no entities to keep. "
                "Give annotated documents, or leave out --keep-entities."
            )
        group = group if keep else list(map(without_gold, group))
        with no_forks():
            entities = self.pipeline.entities(self.pipeline.batch(group), keep=keep)
        return map(Document.with_found, group, entities, repeat(self._provenance()))

    def _provenance(self) -> str:
        """It does without the lazy `fingerprint`, which would pack a model that is not saved."""
        if self._adjusted_from and not self._fingerprint:
            changes = checksum(self.config.model_dump_json(include={"stages"}).encode())
            return f"{_predicted_by(self._adjusted_from)} adjusted {changes[:8]}"
        return _predicted_by(self._fingerprint)

    def _packed(self) -> tuple[folder.Manifest, folder.Files]:
        parts = self.pipeline.parts
        entries = {slot: self.pipeline.entry(slot) for slot in parts}
        manifest = folder.Manifest(
            folder.FORMAT,
            folder.FORMAT_VERSION,
            version("clinical-nerfw"),
            self.config.language.code,
            self.labels,
            self.config.model_dump(mode="json"),
            {
                slot: folder.SavedPart(
                    entry.component.name, entry.distribution, entry.component.state_version
                )
                for slot, entry in entries.items()
            },
            training=self.training,
        )
        return manifest, folder.pack(manifest, {slot: part.state() for slot, part in parts.items()})


@cache
def _predicted_by(fingerprint: str | None) -> str:
    """`Document.predicted_by` for a model. One that was never saved has no fingerprint."""
    return f"nerfw {version('clinical-nerfw')} model {(fingerprint or 'unsaved')[:16]}"


def as_documents(texts: Iterable[str | Document]) -> Iterator[Document]:
    """A string's id is its number, from 1."""
    if isinstance(texts, str):
        raise TypeError("This takes several texts. For one, use tag; for a path, nerfw.stream.")
    if hasattr(texts, "columns"):  # Iterating over a data frame gives its columns.
        raise TypeError('This takes texts, not a table. Pass frame["text"], or use tag_frame.')
    return map(_as_document, count(1), texts)


def without_gold(document: Document) -> Document:
    """What a model's parts get to see of it."""
    return document.with_entities(()) if document.entities else document


def _as_document(number: int, text: object) -> Document:
    if isinstance(text, Document):
        return text
    if isinstance(text, str):
        return Document(str(number), text)
    if text is None or (isinstance(text, float) and isnan(text)):  # A data frame's empty cell.
        return Document(str(number), "")
    raise TypeError(f"Text {number} is a {type(text).__name__}, not a string or a Document.")


def load(
    path: PathName | Mapping[str, bytes],
    *,
    jobs: int | None = None,
    registry: Registry | None = None,
) -> Model:
    """Open a model folder. This never unpickles, installs or downloads anything."""
    registry = registry or default_registry()
    if isinstance(path, Mapping):
        files, path = dict(path), Path("model")
    else:
        files = folder.read_files(path := Path(path))
    manifest = folder.parse_manifest(path, files.get(folder.MANIFEST, b""))
    if not all(slot.partition(".")[0] in SLOT_KINDS for slot in manifest.components):
        raise folder.damaged(path / folder.MANIFEST, "it lists an unknown kind of component")
    _check_plugins(path, manifest, registry)
    folder.check_identity(path, manifest)
    try:
        pipeline = Pipeline(Config.parse(manifest.config, "config"), registry=registry, jobs=jobs)
        pipeline.check()
    except ConfigError as error:
        raise ModelError(f"{path / folder.MANIFEST}: {error}") from None
    if odd := sorted(pipeline.parts.keys() ^ manifest.components.keys()):
        raise folder.damaged(path / folder.MANIFEST, f"its config and parts differ in {odd[0]!r}")
    for slot, part in pipeline.parts.items():
        state, saved = folder.take_state(path, manifest, files, slot), manifest.components[slot]
        current = pipeline.entry(slot).component.state_version
        if saved.state_version > current:
            raise ModelError(f"{path} needs a newer {saved.distribution}. Upgrade it.")
        if saved.state_version < current:
            state = part.migrate(state, saved.state_version)
        try:
            part.restore(state)
        except KeyError as error:
            raise folder.damaged(path / slot, f"it lacks {error}") from None
    return Model(pipeline, manifest.labels, manifest.training, manifest.identity)


def _check_plugins(path: Path, manifest: folder.Manifest, registry: Registry) -> None:
    missing = [
        f"the {kind_of(slot)} {part.name!r} from {part.distribution}"
        for slot, part in manifest.components.items()
        if part.name not in registry.names(kind_of(slot))
    ]
    if missing:
        raise PluginError(f"{path} needs plugins that are not installed: {'; '.join(missing)}.")
