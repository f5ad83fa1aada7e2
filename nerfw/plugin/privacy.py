"""The rule for which words of the notes a part may keep, as text or as hashes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress, count, pairwise
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from nerfw.component import Options
from nerfw.data import Document
from nerfw.io.sources import Source
from nerfw.native.arrays import Flags, Hashes, Ints, bounds_of, ranges
from nerfw.native.hashing import HashTable, code_points
from nerfw.plugin.alignment import gold_tokens
from nerfw.plugin.batch import DERIVED_LAYERS, Batch, Layer
from nerfw.privacy.notes import Notes
from nerfw.privacy.secrets import Secrets, shape_of, with_text
from nerfw.progress import log


class PrivacyOptions(Options):
    """The `privacy` table of a recipe."""

    min_notes: int = Field(1, ge=1, le=100)
    """A word outside the gold entities is kept only if this many notes have it. 1 is no rule."""
    forbidden: Path | None = None
    """A file of words, one a line, that the model must not hold. Only training reads it."""


class Privacy:
    """The rule for which words of the notes a part may keep.

    A word may be kept if it is in several notes or inside a gold entity, and is no secret. Secrets
    are long numbers and forbidden words. Store what you keep in sorted order.
    """

    def __init__(self, options: PrivacyOptions) -> None:
        self.options, self.min_notes = options, options.min_notes
        self._notes: WeakKeyDictionary[Batch, Notes] = WeakKeyDictionary()
        self._inside: WeakKeyDictionary[Batch, Flags] = WeakKeyDictionary()
        self._redacted: WeakKeyDictionary[Batch, Batch] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[type["Privacy"], tuple[PrivacyOptions]]:
        return Privacy, (self.options,)  # A copy has neither the notes nor the list.

    @property
    def active(self) -> bool:
        """Whether there is anything that may not be kept."""
        return self.min_notes > 1 or self.options.forbidden is not None

    @cached_property
    def secrets(self) -> Secrets:
        """It reads the list of forbidden words, so only training may ask for it."""
        path = self.options.forbidden
        return Secrets(read_words(path) if path else [], numbers=self.min_notes > 1)

    def announce(self) -> None:
        """Warn if the rule is off."""
        if self.min_notes == 1:
            log.warning("The privacy rule is off, so the result may hold any name in the notes.")

    def describe(self) -> list[Any]:
        """All that the rule depends on, for the key of a cache. It must only be saved hashed."""
        return [self.min_notes, sorted(self.secrets.words)]

    def forbids(self, terms: Sequence[str]) -> Flags:
        """Whether each term has a word of the user's list in it."""
        return self.secrets.listed(terms)

    def scrambled(self, documents: Iterable[Document]) -> list[Document]:
        """Copies with random characters for each secret. Parts are fitted on these."""
        return list(map(self.secrets.scrambled, documents))

    def permitted(self, batch: Batch, layer: str = "word") -> Flags:
        """For each token, whether its value in the layer may be kept. Case does not matter."""
        if not self.active:
            return np.ones(len(batch), np.bool_)
        column = batch.layer(layer)
        spellings = HashTable(column.lower_hashes)
        ids = spellings.ids[column.ids]
        tally = self._notes_of(batch).tally(len(spellings))
        tally.add(ids, np.arange(len(batch)))
        kept = tally.shared
        kept[ids[self.inside_gold(batch)]] = True
        values = kept[spellings.ids]
        values[values] = ~self.secrets.found_in(list(compress(column.values, values.tolist())))
        return values[column.ids]

    def inside_gold(self, batch: Batch) -> Flags:
        """Whether each token touches an entity that a person marked."""
        if batch not in self._inside:
            self._inside[batch] = gold_tokens(batch)
        return self._inside[batch]

    def redacted(self, batch: Batch) -> Batch:
        """The batch with a shape, such as `Xxxx`, for each word that may not be kept.

        Offsets and entities stay, and the documents' metadata is for you to leave alone.
        """
        if not self.active:
            return batch
        if batch not in self._redacted:
            hidden = {
                name: ~self.permitted(batch, name)
                for name in list(batch.layers)
                if name not in DERIVED_LAYERS and "+" not in name
            }
            layers = {name: _masked(batch.layers[name], hidden[name]) for name in hidden}
            # Few parts read the texts, so they are masked on demand. The copy lets `batch` go.
            documents = _Lazy(partial(_masked_documents, replace(batch), hidden["word"]))
            self._redacted[batch] = replace(batch, documents=documents, layers=layers)
        return self._redacted[batch]

    def shared(self, batch: Batch, hashes: Hashes, tokens: Ints) -> Hashes:
        """Those hashes that occur in several notes, sorted. `hashes[n]` is at `tokens[n]`."""
        distinct = HashTable(hashes)
        if self.min_notes == 1:
            return np.sort(distinct.hashes)
        tally = self._notes_of(batch).tally(len(distinct))
        tally.add(distinct.ids, tokens)
        return np.sort(distinct.hashes[tally.shared])

    def _notes_of(self, batch: Batch) -> Notes:
        if batch not in self._notes:
            self._notes[batch] = Notes(self.min_notes)
            self._notes[batch].add(batch.documents, batch.starts, batch.document_bounds)
        return self._notes[batch]


def read_words(path: Path) -> list[str]:
    """The lines of a list of words or names."""
    source = Source(path)
    if not (lines := [line.strip() for _, line in source.lines() if line.strip()]):
        raise source.error("This list has no words. Give a word or a name on each line.")
    return lines


class _Lazy(Sequence[Document]):
    def __init__(self, make: Callable[[], list[Document]]) -> None:
        self._make = make

    @cached_property
    def _documents(self) -> list[Document]:
        return self._make()

    def __len__(self) -> int:
        return len(self._documents)

    def __getitem__(self, index: Any) -> Any:
        return self._documents[index]


def _shapes(text: str) -> str:
    codes = code_points(text)
    table = np.zeros(codes.max(initial=0) + 1, np.uint32)
    used = np.flatnonzero(np.bincount(codes))
    table[used] = [ord(shape_of(chr(code))) for code in used.tolist()]
    return _text_of(table[codes].tobytes())


def _masked(layer: Layer, hidden: Flags) -> Layer:
    """Tokens of one value are all hidden or all shown."""
    is_hidden = np.zeros(len(layer.values), np.bool_)
    is_hidden[layer.ids[hidden]] = True
    masked = list(compress(layer.values, is_hidden.tolist()))
    shapes, bounds = _shapes("".join(masked)), bounds_of(list(map(len, masked))).tolist()
    values = np.array(layer.values, object)
    values[is_hidden] = list(map(shapes.__getitem__, map(slice, bounds, bounds[1:])))
    numbers = dict(zip(dict.fromkeys(values), count()))
    ids = np.fromiter(map(numbers.__getitem__, values), np.int32, len(values))
    return Layer(ids[layer.ids], list(numbers))


def _masked_documents(batch: Batch, hidden: Flags) -> list[Document]:
    codes = code_points("".join(document.text for document in batch.documents)).copy()
    starts = (batch.starts + batch.text_bounds[batch.document_ids])[hidden]
    places = ranges(starts, (batch.ends - batch.starts)[hidden])
    codes[places] = code_points(_shapes(_text_of(codes[places].tobytes())))
    text, bounds = _text_of(codes.tobytes()), batch.text_bounds.tolist()
    texts = [text[start:end] for start, end in pairwise(bounds)]
    return [
        document if text == document.text else with_text(document, text)
        for document, text in zip(batch.documents, texts, strict=True)
    ]


def _text_of(codes: bytes) -> str:
    return codes.decode("utf-32-le", "surrogatepass")
