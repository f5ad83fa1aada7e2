"""Each token's section: the kind of the last header before it, or "" before the first."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from unicodedata import normalize

import numpy as np

from nerfw.plugin import Annotator, Batch, Layer, Options

_UP_TO_COLON_OR_LINE_END = re.compile(r"([^:\n\r\f\x85\u2028\u2029]+)(:?)")
_ACCENTS = re.compile("[\u0300-\u036f]")
_DECORATION = " #*=_\ufeff"
_LONGEST_HEADER = 120


class Sections(Annotator[Options]):
    def annotate(self, batch: Batch, layers: Sequence[str]) -> Mapping[str, Layer]:
        offsets, kinds = [], []
        for document, shift in zip(batch.documents, batch.text_bounds.tolist(), strict=False):
            for offset, kind in [(0, ""), *self._headers(document.text)]:
                offsets.append(shift + offset)
                kinds.append(kind)
        starts = batch.starts + batch.text_bounds[batch.document_ids]
        lengths = np.diff(np.searchsorted(starts, offsets), append=len(batch))
        sections = Layer.of(kinds)
        return dict.fromkeys(layers, Layer(np.repeat(sections.ids, lengths), sections.values))

    @cached_property
    def _kinds(self) -> dict[str, str]:
        sections = self.context.language.sections
        return {_folded(header): kind for kind, headers in sections.items() for header in headers}

    def _headers(self, text: str) -> Iterator[tuple[int, str]]:
        for match in _UP_TO_COLON_OR_LINE_END.finditer(text):
            piece, colon = match.groups()
            starts_line = not text.endswith(":", 0, match.start())
            # Without a colon, a line in lower case is the end of a wrapped sentence.
            if starts_line and (colon or not piece.islower()) and (kind := self._kind(piece)):
                yield match.start(), kind
            elif colon:
                _, stop, last_sentence = piece.rpartition(". ")
                if stop and (kind := self._kind(last_sentence)):
                    yield match.end(1) - len(last_sentence), kind

    def _kind(self, header: str) -> str | None:
        return self._kinds.get(_folded(header)) if len(header) <= _LONGEST_HEADER else None


def _folded(header: str) -> str:
    """Headers are typed in any case, and often without their accents."""
    if not header.isascii():
        header = _ACCENTS.sub("", normalize("NFD", header))
    return " ".join(header.casefold().split()).strip(_DECORATION)
