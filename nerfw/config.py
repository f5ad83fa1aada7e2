"""The fully resolved settings of a pipeline, as saved with its model."""

from typing import Any

from pydantic import ConfigDict, Field, NonNegativeInt

from nerfw.component import Options
from nerfw.plugin.language import Language

SLOT_KINDS = {
    "tokenizer": "tokenizer",
    "lemmatizer": "lemmatizer",
    "annotators": "annotator",
    "embeddings": "embedding",
    "lemma_embeddings": "embedding",
    "combiner": "combiner",
    "clusters": "clusterer",
    "features": "feature",
    "scheme": "scheme",
    "tagger": "tagger",
}
"""The recipe keys that pick components, and the kind that each picks."""


class Choice(Options):
    """A component's name. All other keys are its options."""

    model_config = ConfigDict(extra="allow")

    use: str

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class Config(Options):
    language: Language
    """The whole pack, so that a model tokenizes alike wherever it goes."""
    seed: NonNegativeInt = 0
    tokenizer: Choice
    lemmatizer: Choice | None = None
    annotators: dict[str, Choice] = Field(default_factory=dict)
    """The annotator of each layer."""
    embeddings: Choice | None = None
    lemma_embeddings: Choice | None = None
    """The source of lemma vectors, where it differs from `embeddings`."""
    combiner: Choice | None = None
    clusters: Choice | None = None
    features: list[Choice] = Field(default_factory=list)
    scheme: Choice
    tagger: Choice

    def choice(self, slot: str) -> Choice | None:
        """What fills a slot, such as `tagger`, `features.0` or `annotators.pos`."""
        key, _, member = slot.partition(".")
        if key == "features":
            return self.features[int(member)]
        if key == "annotators":
            return self.annotators.get(member)
        if key == "lemma_embeddings":
            return self.lemma_embeddings or self.embeddings
        choice: Choice | None = getattr(self, key)
        return choice


def kind_of(slot: str) -> str:
    return SLOT_KINDS[slot.partition(".")[0]]
