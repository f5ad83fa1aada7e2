"""The hooks, one per kind of component. Each returns light descriptions."""

from collections.abc import Iterable
from typing import Protocol

import pluggy

from nerfw.component import Component

hookimpl = pluggy.HookimplMarker("nerfw")
hookspec = pluggy.HookspecMarker("nerfw")


class Hooks(Protocol):
    """What a plugin may implement."""

    @hookspec
    def nerfw_languages(self) -> Iterable[Component]:
        """Language packs: paths of TOML files."""

    @hookspec
    def nerfw_formats(self) -> Iterable[Component]:
        """Readers and writers of files."""

    @hookspec
    def nerfw_tokenizers(self) -> Iterable[Component]:
        """Splitters of text into sentences and tokens."""

    @hookspec
    def nerfw_lemmatizers(self) -> Iterable[Component]:
        """Annotators that give the lemma layer."""

    @hookspec
    def nerfw_annotators(self) -> Iterable[Component]:
        """Sources of other layers, such as parts of speech and sections."""

    @hookspec
    def nerfw_embeddings(self) -> Iterable[Component]:
        """Sources of word vectors."""

    @hookspec
    def nerfw_combiners(self) -> Iterable[Component]:
        """Ways to make one vector from a word's and its lemma's."""

    @hookspec
    def nerfw_clusterers(self) -> Iterable[Component]:
        """Sources of word clusters."""

    @hookspec
    def nerfw_finders(self) -> Iterable[Component]:
        """Holders of term lists, which find the listed names in text."""

    @hookspec
    def nerfw_features(self) -> Iterable[Component]:
        """Feature derivers."""

    @hookspec
    def nerfw_schemes(self) -> Iterable[Component]:
        """Ways to write entities as tags."""

    @hookspec
    def nerfw_taggers(self) -> Iterable[Component]:
        """Learners that find entities."""

    @hookspec
    def nerfw_members(self) -> Iterable[Component]:
        """Models that score tags, for the `chain` tagger to mix."""

    @hookspec
    def nerfw_stages(self) -> Iterable[Component]:
        """Steps after the tagger, which add to its entities or change them."""

    @hookspec
    def nerfw_scorers(self) -> Iterable[Component]:
        """Rules for matching predictions with the gold."""

    @hookspec
    def nerfw_executors(self) -> Iterable[Component]:
        """Ways to run tasks in parallel."""

    @hookspec
    def nerfw_resources(self) -> Iterable[Component]:
        """What `nerfw download` can fetch."""

    @hookspec
    def nerfw_recipes(self) -> Iterable[Component]:
        """Shipped recipes: paths of TOML files."""

    @hookspec
    def nerfw_experiments(self) -> Iterable[Component]:
        """Shipped experiments: paths of TOML files."""


KINDS = tuple(name[len("nerfw_") : -1] for name in vars(Hooks) if name.startswith("nerfw_"))
"""Each hook's name in the singular: `nerfw_taggers` gives the kind `tagger`."""
