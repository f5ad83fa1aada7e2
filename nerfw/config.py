"""The fully resolved settings of a pipeline, as saved with its model."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, NonNegativeInt

from nerfw.component import Options
from nerfw.plugin.language import Language
from nerfw.plugin.privacy import PrivacyOptions

SLOT_KINDS = {
    "tokenizer": "tokenizer",
    "lemmatizer": "lemmatizer",
    "annotators": "annotator",
    "embeddings": "embedding",
    "lemma_embeddings": "embedding",
    "combiner": "combiner",
    "clusters": "clusterer",
    "terms": "finder",
    "features": "feature",
    "scheme": "scheme",
    "tagger": "tagger",
    "stages": "stage",
}
"""The recipe keys that pick components, and the kind that each picks."""
GROUPS = ("annotators", "features", "stages")
"""The keys that pick several, each under a name. Their slots are `KEY.NAME`."""

# A slot names a folder of the model.
EntryName = Annotated[str, Field(pattern=r"^[\w-]+$")]


class Choice(Options):
    """A component's name. All other keys are its options."""

    model_config = ConfigDict(extra="allow")

    use: str

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class Config(Options):
    """What `configure` makes of a recipe: every choice, with every option."""

    language: Language
    """The whole pack, so that a model tokenizes alike wherever it goes."""
    seed: NonNegativeInt = 0
    """Of all that is random in training."""
    privacy: PrivacyOptions = Field(default_factory=PrivacyOptions)
    """Which words of the notes the model may keep."""
    tokenizer: Choice
    lemmatizer: Choice | None = None
    annotators: dict[str, Choice] = Field(default_factory=dict)
    """The annotator of each layer."""
    embeddings: Choice | None = None
    lemma_embeddings: Choice | None = None
    """The source of lemma vectors, where it differs from `embeddings`."""
    combiner: Choice | None = None
    clusters: Choice | None = None
    terms: Choice | None = None
    features: dict[EntryName, Choice] = Field(default_factory=dict)
    """By name, in order. So are `stages`."""
    scheme: Choice
    tagger: Choice | None = None
    stages: dict[EntryName, Choice] = Field(default_factory=dict)

    def choice(self, slot: str) -> Choice | None:
        """What fills a slot, such as `tagger`, `features.word` or `annotators.pos`."""
        key, _, name = slot.partition(".")
        if key == "lemma_embeddings":
            return self.lemma_embeddings or self.embeddings
        choice: Choice | None = getattr(self, key).get(name) if name else getattr(self, key)
        return choice

    def slots(self, key: str) -> list[str]:
        """The slots that this config fills under a recipe key, in order."""
        if key in GROUPS:
            return [f"{key}.{name}" for name in getattr(self, key)]
        return [key] if getattr(self, key) else []


def kind_of(slot: str) -> str:
    return SLOT_KINDS[slot.partition(".")[0]]
