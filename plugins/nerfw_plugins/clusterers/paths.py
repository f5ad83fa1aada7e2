"""Clusters from a paths file."""

import re

import numpy as np

from nerfw.io.sources import Source
from nerfw.plugin import Clusterer, Corpus, Vocabulary
from nerfw_plugins.clusterers import PathsOptions

_ROW = re.compile(r"([01]*)\t([^\t]+)(?:\t(\d{1,18}))?\s*")


class Paths(Clusterer[PathsOptions]):
    """Clusters from a paths file."""

    needs_text = False

    def fit(self, corpus: Corpus | None) -> None:
        source = Source(self.options.path)
        rows = []
        for number, line in source.lines():
            if row := _ROW.fullmatch(line):
                rows.append(row.groups("0"))
            elif line.strip():
                raise source.error("Expected bits, a word and a count, between tabs.", number)
        if not rows:
            raise source.error("This file has no clusters. Make one with `nerfw cluster`.")
        paths, spellings, counts = zip(*rows, strict=True)
        words, firsts = Vocabulary.from_spellings(spellings)
        self.keep(words, [paths[first] for first in firsts], np.array(counts, np.int64)[firsts])
