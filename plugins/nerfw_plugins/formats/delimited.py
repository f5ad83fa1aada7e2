"""CSV and TSV: notes in, and a row per entity out."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import ClassVar

import msgspec

from nerfw.io.delimited import DelimitedFile, as_text
from nerfw.io.sources import Source
from nerfw.plugin import Document, Format, InputError, Match, Records
from nerfw_plugins.formats import DelimitedOptions
from nerfw_plugins.formats.entity_rows import COLUMNS, carried, check_columns, fragments_cell
from nerfw_plugins.formats.json_records import json_text
from nerfw_plugins.formats.records import Fields

_Group = list[tuple[dict[str, str], list[str]]]
"""For each document, its carried cells and the rows that lack them."""

_SPECIAL = '",;|\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_SPECIAL}]")
_score = lru_cache(maxsize=1 << 14)(json_text)


class Csv(Format[DelimitedOptions]):
    suffixes = (".csv",)
    reads_own_output = False
    separator: ClassVar[str] = ","

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if source.is_pipe and re.fullmatch(r'[\w" .,;\t-]+', header := source.head_lines[0]):
            names = header.replace('"', "").replace(";", ",").split(cls.separator)
            if len(names) > 1 and Fields.count_known(names, DelimitedOptions()):
                return Match.LIKELY
        return super().recognise(source)

    def read(self, source: Source) -> Records:
        options = self.options
        table = DelimitedFile(
            source,
            options.delimiter,
            lambda names: Fields.count_known(names, options),
            quotes=options.quotes,
        )
        if not table.columns:
            return
        try:
            fields = Fields(table.columns, options)
        except InputError as error:
            raise source.error(error.problem, table.line) from None
        for number, row in enumerate(table, 1):
            if isinstance(row, InputError):
                yield row
            else:
                record = dict(zip(table.columns, row[1], strict=True))
                yield fields.document(record, source.numbered(number))

    def render(self, documents: Iterable[Document]) -> bytes:
        # Most cells need no care, and skipping it is several times as fast as `csv.writer`.
        gap, cell = self._gap, self._cell
        label, is_plain = cache(cell), re.compile(rf"\w[^{_SPECIAL}{re.escape(gap)}]*").fullmatch
        group: _Group = []
        for document in documents:
            name, meta = cell(document.id), carried(document, self.options)
            rows = [
                f"{name}{gap}{label(each.label)}{gap}{(spans := each.fragments)[0][0]}{gap}"
                f"{spans[-1][1]}{gap}{each.text if is_plain(each.text) else cell(each.text)}{gap}"
                f"{_score(each.score)}{gap}{cell(fragments_cell(each)) if len(spans) > 1 else ''}"
                for each in document.entities
            ]
            group.append(({key: cell(value) for key, value in meta.items()}, rows))
        return msgspec.msgpack.encode(group)

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        gap = self._gap
        groups = filter(None, map(msgspec.msgpack.Decoder(_Group).decode, rendered))
        first = next(groups, [])
        header = dict.fromkeys(name for cells, _ in first for name in cells)
        yield f"{gap.join(map(self._cell, [*COLUMNS, *header]))}\r\n".encode()
        for group in chain([first], groups):
            texts = []
            for cells, rows in group:
                check_columns(cells, header)
                ending = "".join([gap + cells.get(name, "") for name in header]) + "\r\n"
                texts.append(ending.join([*rows, ""]))
            yield "".join(texts).encode()

    @property
    def _gap(self) -> str:
        return self.options.delimiter or self.separator

    def _cell(self, value: object) -> str:
        text = as_text(json_text(value))
        if _NEEDS_QUOTES.search(text) or self._gap in text:
            return '"' + text.replace('"', '""') + '"'
        return text


class Tsv(Csv):
    suffixes = (".tsv",)
    separator = "\t"
