"""CSV and TSV: notes in, and a row per entity out."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, ClassVar

from nerfw.io.delimited import DelimitedFile, as_text
from nerfw.io.rows import attribute_values, column_names, fragments_cell, text_of
from nerfw.plugin import Document, Match, Records, Source
from nerfw_plugins.formats import DelimitedOptions
from nerfw_plugins.formats.entity_rows import EntityTable
from nerfw_plugins.formats.fields import Fields
from nerfw_plugins.formats.note_rows import read_rows

_SPECIAL = '",;|\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_SPECIAL}]")
_score = lru_cache(maxsize=1 << 14)(text_of)


def csv_cell(value: object, delimiter: str = ",") -> str:
    text = as_text(text_of(value))
    if _NEEDS_QUOTES.search(text) or delimiter in text:
        return '"' + text.replace('"', '""') + '"'
    return text


class Csv(EntityTable[DelimitedOptions]):
    """The delimiter is recognised when reading."""

    suffixes: ClassVar[tuple[str, ...]] = (".csv",)
    separator: ClassVar[str] = ","

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if source.is_pipe and re.fullmatch(r'[\w" .,;\t-]+', header := source.head_lines[0]):
            names = header.replace('"', "").replace(";", ",").split(cls.separator)
            if len(names) > 1 and Fields.count_known(names, DelimitedOptions()):
                return Match.LIKELY
        return Match.LIKELY if source.suffix == cls.suffixes[0] else Match.NONE

    def read(self, source: Source) -> Records:
        options = self.options
        known = partial(Fields.count_known, options=options)
        table = DelimitedFile(source, options.delimiter, known, quotes=options.quotes)
        if table.columns:
            yield from read_rows(source, options, (table.line, table.columns), table)

    def render(self, documents: Iterable[Document]) -> bytes:
        # Most cells need no care, and skipping it is several times as fast as `csv.writer`.
        gap = self._gap
        cell = partial(csv_cell, delimiter=gap)
        label, is_plain = cache(cell), re.compile(rf"\w[^{_SPECIAL}{re.escape(gap)}]*").fullmatch
        known: dict[str, str] = {}

        def attribute_cells(attributes: Mapping[str, Any]) -> str:
            if (key := repr(attributes)) not in known:
                known[key] = gap.join(map(cell, attribute_values(attributes, self.output.flags)))
            return known[key]

        rows, bare = [], attribute_cells({})
        for document in documents:
            name, by = cell(document.id), label(document.predicted_by)
            meta = "".join([cell(value) + gap for value in self.meta_values(document)])
            rows += [
                f"{name}{gap}{label(entity.label)}{gap}{(spans := entity.fragments)[0][0]}{gap}"
                f"{spans[-1][1]}{gap}{text if is_plain(text := entity.text) else cell(text)}{gap}"
                f"{_score(entity.score)}{gap}"
                f"{cell(fragments_cell(entity)) if len(spans) > 1 else ''}{gap}{meta}"
                f"{attribute_cells(entity.attributes) if entity.attributes else bare}{gap}{by}\r\n"
                for entity in document.entities
            ]
        return "".join(rows).encode()

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        header = column_names(self.meta_columns())
        yield f"{self._gap.join(csv_cell(name, self._gap) for name in header)}\r\n".encode()
        yield from rendered

    @property
    def _gap(self) -> str:
        return self.options.delimiter or self.separator


class Tsv(Csv):
    """Excel's "Unicode Text" is this, named `.txt`."""

    suffixes = (".tsv", ".txt")
    separator = "\t"

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if source.suffix != ".txt":
            return super().recognise(source)
        rows = [re.split("[\t,;]", line) for line in source.head_lines[:20] if line.strip()]
        for header, below in pairwise(rows[:6]):
            names = [name.strip('"') for name in header]
            known = Fields.count_known(names, DelimitedOptions())
            # A note can have a line such as "Note<tab>stable", so one usual name is not enough.
            is_whole = len(rows) > 2 and all(len(row) >= len(header) for row in rows)
            is_plain = "text" in names and header is rows[0] and "\t" in source.head_lines[0]
            if len(below) >= len(header) > 1 and (known == 2 or (is_plain and is_whole)):
                return Match.LIKELY
        return Match.NONE

    def select(self, sources: Iterable[Source]) -> Iterator[Source]:
        for source in super().select(sources):
            if source.suffix != ".txt" or self.recognise(source):
                yield source
            else:
                source.skip("text files that are no tables")
