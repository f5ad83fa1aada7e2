"""Parts of speech and lemmas from one run of Stanza over our own tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from importlib.metadata import version
from itertools import pairwise
from typing import Any

from threadpoolctl import threadpool_limits

from nerfw.io.cache import digest_of
from nerfw.plugin import (
    Annotator,
    Batch,
    ConfigError,
    Context,
    Layer,
    ModelError,
    PluginError,
    State,
    progress,
)
from nerfw_plugins.annotators import StanzaOptions, sentence_cache, stanza_files
from nerfw_plugins.annotators.sentence_cache import Annotations, Sentence

# Stanza pads to its longest sentence and its longest word, so these bound its memory.
_LONGEST_SENTENCE, _LONGEST_WORD = 250, 60
_TOKENS_PER_RUN = 20_000
_READERS: dict[str, Callable[[Any, str], str]] = {
    "lemma": lambda result, word: result.lemma if result.lemma and result.text == word else word,
    "pos": lambda result, word: result.upos or "X",
}
_ALTERNATIVES = {
    "lemma": "--lemmatizer simplemma, which needs no download",
    "pos": "--set annotators.pos=column, if the corpus has a POS column",
}


class Stanza(Annotator[StanzaOptions]):
    """A model keeps the hashes of Stanza's files and its version, not the files."""

    def __init__(self, options: StanzaOptions, context: Context) -> None:
        super().__init__(options, context)
        self._models: dict[str, str] = {}
        """The model of each layer that has been asked for."""
        self._trained_with: str | None = None
        """In a saved model, the version of Stanza that annotated its training data."""

    def check(self, layers: Sequence[str]) -> None:
        if others := set(layers) - _READERS.keys():
            raise ConfigError(f"Stanza gives the layers pos and lemma, not {min(others)!r}.")
        # Stanza's lemmatizer reads POS, and without it goes wrong in silence.
        for layer in sorted({*layers, "pos"} - self._models.keys()):
            model = stanza_files.identify(self.context.language.code, self.options.package, layer)
            if model is None:
                raise self._unusable("missing from", layers)
            self._models[layer] = model
            vars(self).pop("_pipeline", None)

    def annotate(self, batch: Batch, layers: Sequence[str]) -> Mapping[str, Layer]:
        self.check(layers)
        words = batch.layer("word").strings()
        sentences = [
            tuple(words[start : min(start + _LONGEST_SENTENCE, last)])
            for first, last in pairwise(batch.sentence_bounds.tolist())
            for start in range(first, last, _LONGEST_SENTENCE)
        ]
        found = self._annotations(list(dict.fromkeys(sentences)))
        return {
            layer: Layer.of(value for sentence in sentences for value in found[sentence][layer])
            for layer in layers
        }

    def state(self) -> State:
        return {"stanza": self._trained_with or version("stanza"), "models": self._models}

    def restore(self, state: State) -> None:
        self._trained_with = state["stanza"]
        self.check(list(state["models"]))
        for layer, model in state["models"].items():
            if model != self._models[layer]:
                raise ModelError(
                    f"This model was trained with Stanza {state['stanza']} and its {layer} model "
                    f"{model}, but {stanza_files.folder()} has {self._models[layer]}. Point "
                    "STANZA_RESOURCES_DIR at the models that were used in training, or train again."
                    + self._version_advice()
                )

    def _annotations(self, sentences: list[Sentence]) -> dict[Sentence, Annotations]:
        # A sentence's lemmas are the sentence, names and all.
        cache = None if self.context.privacy.active else self.context.cache
        path = cache and cache / f"stanza-{digest_of(self.state())[:32]}.sqlite"
        found = sentence_cache.read(path, sentences) if path else {}
        new = sorted((words for words in sentences if words not in found), key=len)
        with progress("Running Stanza", sum(map(len, new))) as advance:
            for run in _runs(new):
                with _threads(self.context.jobs):
                    results = dict(zip(run, self._run(run), strict=True))
                if path:
                    sentence_cache.write(path, results)
                found |= results
                advance(sum(map(len, run)))
        return found

    def _run(self, sentences: list[Sentence]) -> list[Annotations]:
        result = self._pipeline([[word[:_LONGEST_WORD] for word in words] for words in sentences])
        return [
            {layer: list(map(_READERS[layer], sentence.words, words)) for layer in self._models}
            for sentence, words in zip(result.sentences, sentences, strict=True)
        ]

    @cached_property
    def _pipeline(self) -> Any:
        import stanza

        try:
            return stanza.Pipeline(
                self.context.language.code,
                dir=str(stanza_files.folder()),
                package=self.options.package,
                processors=["tokenize", *self._models],
                tokenize_pretokenized=True,
                download_method=None,
                logging_level="ERROR",
            )
        except Exception as error:  # A damaged model raises errors of many types.
            problem = f"damaged or incomplete ({type(error).__name__}) in"
            raise self._unusable(problem, list(self._models)) from error

    def _unusable(self, problem: str, layers: Sequence[str]) -> PluginError:
        code, package = self.context.language.code, self.options.package
        setting = "" if package == "default" else f" --set package={package}"
        alternatives = "; and ".join(_ALTERNATIVES[layer] for layer in layers)
        return PluginError(
            f"Stanza's {self.context.language.name} models are {problem} {stanza_files.folder()}. "
            f"Run `nerfw download {code}{setting}`, or point STANZA_RESOURCES_DIR at a copy. "
            f"To do without them, train with {alternatives}." + self._version_advice()
        )

    def _version_advice(self) -> str:
        if self._trained_with in (None, installed := version("stanza")):
            return ""
        return (
            f" Stanza {installed} is installed, and its models change between versions: for this "
            f"model, first run `pip install stanza=={self._trained_with}`."
        )


def _runs(sentences: list[Sentence]) -> Iterator[list[Sentence]]:
    """Stanza keeps several objects per token, so it gets a bounded number at a time."""
    start = size = 0
    for end, words in enumerate(sentences, 1):
        size += len(words)
        if size >= _TOKENS_PER_RUN or end == len(sentences):
            yield sentences[start:end]
            start, size = end, 0


def _threads(jobs: int) -> AbstractContextManager[Any]:
    """OpenMP's limit belongs to the calling thread, where torch's own holds for the process."""
    import torch

    torch.get_num_threads()  # torch sets a thread's limit when that thread first uses it.
    limit: AbstractContextManager[Any] = threadpool_limits(jobs, "openmp")
    return limit
