"""A trained pipeline: it tags text, and is saved and loaded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import count
from math import isnan
from pathlib import Path

from nerfw import folder
from nerfw.config import SLOT_KINDS, Config, kind_of
from nerfw.data import Document, PathName, in_groups
from nerfw.errors import ConfigError, ModelError, PluginError
from nerfw.pipeline import Pipeline
from nerfw.registry import Registry, default_registry


class Model:
    def __init__(
        self, pipeline: Pipeline, labels: Sequence[str], fingerprint: str | None = None
    ) -> None:
        self.pipeline = pipeline
        self.labels = list(labels)
        self.fingerprint = fingerprint
        """A hash of all that the model's folder holds, once it has one."""

    def __repr__(self) -> str:
        config = self.config
        return f"<nerfw.Model {config.language.code} {config.tagger.use}: {', '.join(self.labels)}>"

    @property
    def config(self) -> Config:
        return self.pipeline.config

    def tag(self, text: str | Document) -> Document:
        """A new document with the entities found."""
        return next(self.tag_many([text]))

    def tag_many(self, texts: Iterable[str | Document]) -> Iterator[Document]:
        """Tag a stream in order, a batch at a time. A string's id is its number, from 1."""
        if isinstance(texts, str):
            raise TypeError("tag_many takes several texts. For one, use tag.")
        for group in in_groups(map(_as_document, count(1), texts)):
            found = self.pipeline.tagger.tag(self.pipeline.batch(group))
            if len(found) != len(group):
                raise PluginError("The tagger must give one list of entities for each document.")
            yield from map(Document.with_found, group, found)

    def save(self, path: PathName) -> None:
        """Write a model folder. It replaces an earlier model there, and nothing else."""
        files = self.files()
        folder.write_files(Path(path), files)
        self.fingerprint = folder.sha256(files[folder.MANIFEST])

    def files(self) -> dict[str, bytes]:
        """What `save` would write, by relative path. `load` takes this in place of a folder."""
        parts = self.pipeline.parts
        entries = {slot: self.pipeline.entry(slot) for slot in sorted(parts)}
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
        )
        return folder.pack(manifest, {slot: part.state() for slot, part in parts.items()})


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
    try:
        pipeline = Pipeline(Config.parse(manifest.config, "config"), registry=registry, jobs=jobs)
        pipeline.check()
    except ConfigError as error:
        raise ModelError(f"{path / folder.MANIFEST}: {error}") from None
    # Parts are built after those that they ask for, and so are restored after them.
    for slot, part in pipeline.parts.items():
        if slot not in manifest.components:
            raise folder.damaged(path / folder.MANIFEST, f"it lacks the component {slot!r}")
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
    return Model(pipeline, manifest.labels, folder.sha256(files[folder.MANIFEST]))


def _check_plugins(path: Path, manifest: folder.Manifest, registry: Registry) -> None:
    missing = [
        f"the {kind_of(slot)} {part.name!r} from {part.distribution}"
        for slot, part in manifest.components.items()
        if part.name not in registry.names(kind_of(slot))
    ]
    if missing:
        raise PluginError(f"{path} needs plugins that are not installed: {'; '.join(missing)}.")
