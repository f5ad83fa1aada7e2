"""Where the terms of the user's own list stand, in any case. A model keeps the terms' hashes."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from nerfw.io.delimited import DelimitedFile
from nerfw.io.sources import Source
from nerfw.native.arrays import Hashes, Ints, bounds_of, ranges
from nerfw.native.hashing import HashTable, hashes_of, pair_hashes
from nerfw.plugin import (
    Batch,
    Document,
    Features,
    InputError,
    State,
    TokenFeatures,
    progress,
    unknown_name,
)
from nerfw_plugins.features import GazetteerOptions

_TERMS_AT_ONCE = 50_000


class Gazetteer(TokenFeatures[GazetteerOptions]):
    """A token's features are each matching term's class, with the token's place in the term."""

    def fit(self, batch: Batch) -> None:
        source = Source(self.options.path, self.options.encoding)
        rows, found = _rows(source, self.options), []
        with progress("Reading terms") as advance:
            while some := list(islice(rows, _TERMS_AT_ONCE)):
                found.append(self._keys(*zip(*some, strict=True)))
                advance(len(some))
        if not found:
            raise source.error("This list has no terms.")
        prefixes, terms, classes = map(np.concatenate, zip(*found, strict=True))
        index, once = HashTable(prefixes), HashTable(pair_hashes(terms, classes)).firsts
        owners = index.find(terms[once])
        self.restore(
            {
                "prefixes": index.hashes,
                "counts": np.bincount(owners, minlength=len(index)).astype(np.int32),
                "classes": classes[once][np.argsort(owners, kind="stable")],
            }
        )

    def of_tokens(self, batch: Batch) -> Features:
        words = batch.layer("word")
        own, stops = words.lower_hashes[words.ids], batch.sentence_bounds[batch.sentence_ids + 1]
        tokens, hashes = [np.zeros(0, np.int64)], [np.zeros(0, np.uint64)]
        starts, prefixes, length = np.arange(len(batch)), own, 1
        while len(starts):
            numbers = self._index.find(prefixes)
            starts, prefixes = starts[numbers >= 0], prefixes[numbers >= 0]
            classes = self._classes.rows(numbers[numbers >= 0])
            matches = np.repeat(starts, np.diff(classes.indptr))
            tokens.append(ranges(matches, np.full(len(matches), length)))
            places = np.tile(_places(length), len(matches))
            hashes.append(pair_hashes(np.repeat(classes.hashes, length), places))
            room = starts + length < stops[starts]
            starts = starts[room]
            prefixes, length = pair_hashes(prefixes[room], own[starts + length]), length + 1
        return _by_token(np.concatenate(tokens), np.concatenate(hashes), len(batch))

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state, self._index, classes = state, HashTable(state["prefixes"]), state["classes"]
        amounts = np.ones(len(classes), np.float32)
        self._classes = Features(bounds_of(state["counts"]), classes, amounts)

    def _keys(self, terms: Sequence[str], classes: Sequence[str]) -> tuple[Hashes, Hashes, Hashes]:
        """The hashes of all that a term starts with, of the whole terms, and of their classes."""
        batch = self.context.tokenizer.tokenize([Document("", term) for term in terms])
        words, lengths = batch.layer("word"), np.diff(batch.document_bounds)
        prefixes, tokens = words.lower_hashes[words.ids], batch.document_bounds[:-1]
        for step in range(1, lengths.max()):
            at = tokens[lengths > step] + step
            prefixes[at] = pair_hashes(prefixes[at - 1], prefixes[at])
        whole = prefixes[batch.document_bounds[1:][lengths > 0] - 1]
        return HashTable(prefixes).hashes, whole, hashes_of(classes)[lengths > 0]


def _places(length: int) -> Hashes:
    return np.array([0] if length == 1 else [1, *[2] * (length - 2), 3], np.uint64)


def _by_token(tokens: Ints, hashes: Hashes, count: int) -> Features:
    once = HashTable(pair_hashes(hashes, tokens.astype(np.uint64))).firsts
    bounds = bounds_of(np.bincount(tokens[once], minlength=count))
    in_order = hashes[once][np.argsort(tokens[once], kind="stable")]
    return Features(bounds, in_order, np.ones(len(once), np.float32))


def _rows(source: Source, options: GazetteerOptions) -> Iterator[tuple[str, str]]:
    """Each term with its class."""
    if options.column is None:
        if source.suffix in (".csv", ".tsv", ".rrf") or "\t" in source.head:
            raise source.error("This is a table. Name its terms with the option `column`.")
        return ((line, "") for _, line in source.lines() if line.strip())
    if isinstance(options.column, str):
        return _named_cells(source, [options.column, options.class_column])
    return _numbered_cells(source, options)


def _named_cells(source: Source, wanted: list[str | int | None]) -> Iterator[tuple[str, str]]:
    names = [str(name).lower() for name in wanted if name is not None]
    # Terminologies are released tab-separated, with quotes as plain text.
    table = DelimitedFile(
        source,
        known=lambda row: sum(cell.strip().lower() in names for cell in row),
        quotes=source.suffix == ".csv",
    )
    columns = [name.lower() for name in table.columns]
    if missing := [name for name in names if name not in columns]:
        raise source.error(unknown_name("column", missing[0], table.columns), table.line)
    term, *kind = map(columns.index, names)
    for row in table:
        if isinstance(row, InputError):
            raise row
        yield row[1][term], row[1][kind[0]] if kind else ""


def _numbered_cells(source: Source, options: GazetteerOptions) -> Iterator[tuple[str, str]]:
    term, *kind = (int(each) - 1 for each in (options.column, options.class_column) if each)
    delimiter = "\t" if "\t" in source.head else "|"
    for number, line in source.lines():
        if len(cells := line.split(delimiter)) > max([term, *kind]):
            yield cells[term], cells[kind[0]] if kind else ""
        elif line.strip():
            raise source.error(
                f"This row has only {len(cells)} cells between tabs or bars. For CSV, add a header "
                "and name the column.",
                number,
            )
