"""The base of every component that becomes part of a model, and what it may ask for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from nerfw.component import Component, Options
from nerfw.component import State as State
from nerfw.errors import ModelError

if TYPE_CHECKING:  # A part has a context, which gives other parts: each type needs the other.
    from nerfw.native.arrays import Flags
    from nerfw.plugin.batch import Batch
    from nerfw.plugin.clusters import Clusterer
    from nerfw.plugin.corpus import Corpus
    from nerfw.plugin.embeddings import Vectors
    from nerfw.plugin.features import FeatureDeriver
    from nerfw.plugin.language import Language
    from nerfw.plugin.privacy import Privacy
    from nerfw.plugin.schemes import Scheme
    from nerfw.plugin.terms import Finder
    from nerfw.plugin.tokenizers import Tokenizer


OptionsT = TypeVar("OptionsT", bound=Options)
"""A part's options, for a base class that leaves them open."""


class Registered(Protocol):
    """A component that some plugin provides."""

    @property
    def component(self) -> Component: ...
    def options(self, values: Mapping[str, Any]) -> Any: ...
    def load(self) -> Any: ...


class Components(Protocol):
    """The registry, for a part that builds components of its own."""

    def names(self, kind: str) -> list[str]: ...
    def find(self, kind: str, name: str) -> Registered: ...


class Context(Protocol):
    """A part's view of its pipeline.

    Read `vectors`, `clusters`, `features` and `scheme` in `__init__`: only what some part asks
    for is built, trained and saved. They are fitted before the part that asked is.
    """

    @property
    def language(self) -> Language:
        """The pack."""

    @property
    def seed(self) -> int:
        """Of all that is random."""

    @property
    def jobs(self) -> int:
        """How many cores a part may use."""

    @property
    def cache(self) -> Path | None:
        """The one folder where a part may keep what derives from notes, if the user gave one."""

    @property
    def privacy(self) -> Privacy:
        """Which words of the notes a part may keep, in its state or in the cache."""

    @property
    def registry(self) -> Components:
        """The installed components, for a part that builds some of its own."""

    @property
    def tokenizer(self) -> Tokenizer[Any]:
        """For text that a part brings, such as a list of phrases."""

    @property
    def has_vectors(self) -> bool:
        """Whether the recipe names embeddings. If not, reading `vectors` is an error."""

    @property
    def vectors(self) -> Vectors:
        """The recipe's embeddings, combined."""

    @property
    def clusters(self) -> Clusterer[Any]:
        """The recipe's word clusters."""

    @property
    def features(self) -> Sequence[FeatureDeriver[Any]]:
        """The recipe's feature derivers, in order."""

    @property
    def named_features(self) -> Mapping[str, FeatureDeriver[Any]]:
        """The same derivers, by their names in the recipe."""

    @property
    def scheme(self) -> Scheme[Any]:
        """What turns entities into tags, and scores into entities."""

    @property
    def terms(self) -> Finder[Any] | None:
        """The user's term lists, if there are any."""


class TrainingData(NamedTuple):
    """The annotated text that a pipeline's parts learn from."""

    train: Batch
    """The gold documents, and any that a model labelled."""
    gold: Batch
    dev: Batch | None


class Evidence(NamedTuple):
    """A feature that speaks for a label."""

    label: str
    feature: str
    """Its kind, such as `affixes`."""
    reads: str
    """What it responds to, such as `…oma`."""
    at: str
    """Where that stands, in tokens from the tagged one."""
    weight: float


class Part(Generic[OptionsT]):
    """The base of every component that becomes part of a model.

    `__init__` is cheap and reads no file: after it comes either `fit` or `restore`.
    """

    def __init__(self, options: OptionsT, context: Context) -> None:
        self.options = options
        self.context = context

    @property
    def needs(self) -> Sequence[str]:
        """The layers that this part reads. Only layers that some part needs are computed."""
        return ()

    def check_training(self) -> None:
        """Raise if `fit` would fail for lack of something that a saved model does without."""

    @property
    def pretrains(self) -> bool:
        """Whether `pretrain` is to be called. Training then needs unlabelled text."""
        return False

    def pretrain(self, corpus: Corpus) -> None:
        """Learn from the unlabelled words: after the embeddings have, and before any `fit`."""

    def fit_to(self, data: TrainingData) -> None:
        """Training calls this on each part in turn. A kind's base class passes it on to `fit`."""

    def state(self) -> State:
        """What the part learned, to be saved: NumPy arrays and plain JSON data, by name."""
        return {}

    def restore(self, state: State) -> None:
        """Take back what `state` gave."""

    def migrate(self, state: State, version: int) -> State:
        """Turn state of an earlier `state_version` into today's."""
        raise ModelError(f"{type(self).__name__} cannot read its state of version {version}.")

    @property
    def searchable(self) -> bool:
        """False if the part may hold words that `holds` cannot find, as an encoder may."""
        return True

    def holds(self, words: Sequence[str]) -> Flags:
        """Whether the part has each word. This searches the state's text and its words' hashes."""
        from nerfw.privacy.search import found_in_state

        return found_in_state(self.state(), words)

    def strongest(self, words: Sequence[str]) -> list[Evidence]:
        """The features that weigh most. `words` may help to name those that are hashes."""
        return []


def prefixed(prefix: str, state: State) -> dict[str, Any]:
    """A member's state, with keys that let it stand inside its owner's."""
    return {prefix + key: value for key, value in state.items()}


def under(prefix: str, state: State) -> State:
    """The reverse of `prefixed`."""
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
