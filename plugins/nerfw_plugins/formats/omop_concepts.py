"""Tables that map codes to OMOP's concepts."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from nerfw.io.delimited import DelimitedFile
from nerfw.native.arrays import Hashes, Ints
from nerfw.native.hashing import hashes_of
from nerfw.plugin import Source
from nerfw_plugins.formats.omop_cells import LARGEST_INTEGER, NO_MATCH, integer

_CODE_NAMES = ("code", "source_code", "concept_code")
_ID_NAMES = ("target_concept_id", "concept_id")
_INTEGERS = re.compile(r"(?:(?:0|[1-9][0-9]{0,9})\n)*+")
_ROWS_AT_ONCE = 500  # More would outlive a collection of garbage, which then takes longer.
_MOST_REMEMBERED = 100_000


class ConceptTable:
    """Each code's concept, also under `VOCABULARY:code`. A code that has several gets none.

    OMOP's own table has millions of rows, so only the codes' hashes are kept, in order.
    """

    def __init__(self, source: Source) -> None:
        empty = np.zeros(0, np.uint64), np.zeros(0, np.int32)
        hashes, ids = map(np.concatenate, zip(empty, *_read(source), strict=True))
        order = np.argsort(hashes)
        self._hashes, self._ids = hashes[order], ids[order]
        self._found: dict[str, int] = {}

    def get(self, code: str) -> int:
        if (concept := self._found.get(code)) is None:
            if len(self._found) == _MOST_REMEMBERED:
                self._found.clear()
            [key] = hashes_of([code])
            rows = slice(self._hashes.searchsorted(key), self._hashes.searchsorted(key, "right"))
            ids = {*self._ids[rows].tolist()}
            concept = self._found[code] = ids.pop() if len(ids) == 1 else NO_MATCH
        return concept


def _read(source: Source) -> Iterator[tuple[Hashes, Ints]]:
    """Some codes' hashes at a time, with their concepts."""
    if not source.path.is_file():
        raise source.error("There is no such file.")
    names = (*_CODE_NAMES, *_ID_NAMES)
    # The vocabulary's own files have tabs, and quotes as plain text.
    table = DelimitedFile(
        source,
        known=lambda row: sum(cell.strip().lower() in names for cell in row),
        quotes="\t" not in source.head_lines[0],
    )
    columns = {name.lower(): number for number, name in enumerate(table.columns)}
    code, concept, vocabulary = (
        next((columns[name] for name in choices if name in columns), None)
        for choices in (_CODE_NAMES, _ID_NAMES, ("source_vocabulary_id", "vocabulary_id"))
    )
    if code is None or concept is None:
        raise source.error("A table of concepts needs the columns code and concept_id.", table.line)
    remaining = table.whole_rows()
    while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
        lines, rows = zip(*chunk, strict=True)
        ids = _concept_ids([row[concept].strip() or "0" for row in rows], lines, source)
        yield hashes_of([row[code].strip() for row in rows]), ids
        if vocabulary is not None:
            yield hashes_of([f"{row[vocabulary]}:{row[code].strip()}" for row in rows]), ids


def _concept_ids(cells: Sequence[str], lines: Sequence[int], source: Source) -> Ints:
    text = "\n".join([*cells, ""])
    if text.count("\n") == len(cells) and _INTEGERS.fullmatch(text):
        ids = list(map(int, cells))
        if max(ids) <= LARGEST_INTEGER:
            return np.array(ids, np.int32)
    line = next(line for line, cell in zip(lines, cells, strict=True) if integer(cell) is None)
    raise source.error("This concept_id is not one of OMOP's integers. Correct it.", line)
