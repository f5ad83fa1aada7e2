"""word2vec and fastText. gensim trains them, and is not needed after that."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.plugin import Corpus, Vocabulary, progress
from nerfw.plugin.corpus import RARE, Text
from nerfw_plugins.embeddings import FastTextOptions, Word2VecOptions
from nerfw_plugins.embeddings.needs_gensim import require_gensim
from nerfw_plugins.embeddings.subwords import from_gensim
from nerfw_plugins.embeddings.trained import Trained

GensimOptions = TypeVar("GensimOptions", bound=Word2VecOptions)

_OPEN_FILES = Path("/proc/self/fd")


class _Gensim(Trained[GensimOptions]):
    def fit(self, corpus: Corpus | None) -> None:
        require_gensim("Training word2vec or fastText vectors", "choose the embeddings `svd`")
        super().fit(corpus)

    def _train(self, text: Text, model_class: Any, **settings: int) -> tuple[Floats, Any]:
        """Give the words' vectors, and gensim's whole table."""
        from gensim.models.callbacks import CallbackAny2Vec

        options = self.options
        model = model_class(
            vector_size=options.dim,
            window=options.window,
            min_count=1,
            sg=int(options.skipgram),
            negative=options.negatives,
            sample=options.sample,
            alpha=options.rate,
            seed=self.seed % 2**32,
            workers=self.context.jobs,
            **settings,
        )
        sentences = _Sentences(text)
        model.build_vocab_from_freq(dict(zip(sentences.words, text.counts.tolist(), strict=True)))
        with TemporaryFile() as file, progress("Epochs", options.epochs) as advance:
            # Only from a file does gensim scale over cores, and only Linux can name this one.
            source: dict[str, Any] = {"corpus_iterable": sentences}
            if sys.platform == "linux" and _OPEN_FILES.is_dir():
                file.writelines(map(str.encode, sentences.lines()))
                file.flush()
                source = {"corpus_file": str(_OPEN_FILES / str(file.fileno()))}
            reporter = CallbackAny2Vec()
            reporter.on_epoch_end = lambda _: advance(1)
            words = int(text.counts.sum())
            model.train(**source, total_words=words, epochs=options.epochs, callbacks=[reporter])
        return model.wv[sentences.words], model.wv


class Word2Vec(_Gensim[Word2VecOptions]):
    """gensim's word2vec (Mikolov et al. 2013)."""

    def learn(self, text: Text) -> Floats:
        from gensim import models

        return self._train(text, models.Word2Vec)[0]


class FastText(_Gensim[FastTextOptions]):
    """gensim's fastText (Bojanowski et al. 2017)."""

    def learn(self, text: Text) -> Floats:
        from gensim import models

        options = self.options
        buckets = options.buckets or max(4 * len(text.words), 10_000)
        matrix, vectors = self._train(
            text, models.FastText, min_n=options.min_n, max_n=options.max_n, bucket=buckets
        )
        if options.subwords:
            self.subwords = from_gensim(vectors, lowercase=options.lowercase)
        return matrix


class _Sentences:
    def __init__(self, text: Text) -> None:
        self.text, self.words = text, Vocabulary(text.words).spellings()

    def lines(self) -> Iterator[str]:
        """A sentence a line, several at a time. None passes gensim's limit of 10,000 tokens."""
        spellings = np.array([*self.words, "\n"], object)
        return (" ".join(spellings[ids[ids != RARE]].tolist()) for ids in self.text.chunks())

    def __iter__(self) -> Iterator[list[str]]:
        for lines in self.lines():
            yield from (line.strip(" ").split(" ") for line in lines.split("\n"))
