"""Works out how a CoNLL file separates its columns, and what they hold."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from nerfw_plugins.formats.tags import has_prefix, is_tag

Row = list[str]

DOCUMENT_START = "-DOCSTART-"

_COMMENT = re.compile(r"# [\w. -]{1,40}=|#\w{1,40} ?=[^\t]*$")
_SPREADSHEET_MARK = re.compile(r'"(?:""|,|;)"\t')
_NAMES = {
    **dict.fromkeys(["tokens", "word", "words", "form"], "token"),
    **dict.fromkeys(["tags", "label", "labels", "ner", "ne", "ner_tag", "entity"], "tag"),
    "upos": "pos",
}
_LINES_SAMPLED = 1000
_ROWS_BEYOND_CHANCE = 30
_MOST_COLUMNS_OF_FEW_ROWS = 4


class Layout:
    """Judged from a file's first lines, unless the columns are `named`."""

    def __init__(self, lines: Sequence[str] = (), named: Sequence[str] = ()) -> None:
        lines = [line for line in lines[:_LINES_SAMPLED] if not is_comment(line)]
        self.split = _splitter(lines)
        rows = [row for row in map(self.split, lines) if row and row[0].upper() != DOCUMENT_START]
        header = rows.pop(0) if rows and is_header(rows[0]) else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width = len(named or header) or max(widths, key=widths.__getitem__, default=1)
        self._usual = [row for row in rows if len(row) == width]
        self._is_regular = len(self._usual) >= len(rows) / 2
        self._is_whole = len(self._usual) == len(rows)
        self._has_tabs = any("\t" in line for line in lines)
        self._is_narrow = self._has_tabs or width <= _MOST_COLUMNS_OF_FEW_ROWS
        self.names = _standard(named or header) or _guess(list(zip(*self._usual, strict=True)))
        self.tag = self.names.index("tag") if "tag" in self.names else None
        self._tags = [] if self.tag is None else [row[self.tag] for row in self._usual]
        bare = sum(not is_tag(tag) for tag in self._tags)
        self.prefixed = sum(map(has_prefix, self._tags)) > bare
        """Whether the file's tags are such as `B-Drug`, so that a bare word is none."""

    def is_conll(self) -> bool:
        """Whether the lines are tagged tokens, and not notes or a table of them."""
        spaces = sum(min(2, cell.count(" ")) for row in self._usual for cell in row[:-1])
        if not self._tags or not self._is_regular or spaces > len(self._usual) / 2:
            return False
        tags, many = set(self._tags), len(self._tags) >= _ROWS_BEYOND_CHANCE
        if "O" in tags or self.prefixed:
            if self._has_tabs:
                return _are_tags(self._tags) or self._is_whole
            return _are_tags(self._tags) and self._is_beyond_chance(tags, many)
        # Without such tags, only the labels tell it from a list of findings with their values.
        labels = tags - {"0"}
        capitals = self._is_whole and all(map(_is_capital_word, labels))
        if "0" not in tags:
            return capitals and self._has_tabs
        return _are_tags(self._tags) and (many or (capitals and bool(labels) and self._is_narrow))

    def _is_beyond_chance(self, tags: set[str], many: bool) -> bool:
        """Notes have words that look like tags too: `type O`, `Vitamin E`, `B-Hb 134`."""
        if "O" not in tags and not (self.tag and any(len(tag) > 1 for tag in tags)):
            return False
        only_tags = all(is_tag(tag) or _is_capital_word(tag) for tag in tags)
        short = only_tags and self._is_whole and self._is_narrow
        marked = self.prefixed or self.split is _split_plain
        return marked and (many or (short and len(self._tags) > 1))


def is_comment(line: str) -> bool:
    """`#` is also a token, short for fracture, but then a tag follows it."""
    if not line.startswith("#"):
        return False
    if _COMMENT.match(line):
        return True
    fields = re.split(r"[ ,;]+", line.strip())
    tagged = is_tag(fields[-1]) or (len(fields) == 2 and _is_capital_word(fields[1]))
    return "\t" not in line.rstrip() and not tagged


def is_header(row: Row) -> bool:
    names = _standard(row)
    return names.count("token") == names.count("tag") == 1


def _standard(names: Sequence[str]) -> list[str]:
    return [_NAMES.get(name.lower(), name.lower()) for name in names]


def _split_plain(line: str) -> Row:
    """Tabs separate fields, or else spaces do. A no-break space never does."""
    fields = line.split("\t") if "\t" in line else line.split(" ")
    return _trimmed(fields) if " " in line or "" in fields else fields


def _split_cells(delimiter: str, line: str) -> Row:
    try:
        return _trimmed(next(csv.reader([line], delimiter=delimiter), []))
    except csv.Error:
        return [line]


def _trimmed(fields: Row) -> Row:
    return [field for each in fields if (field := each.strip(" "))]


def _splitter(lines: Sequence[str]) -> Callable[[str], Row]:
    """A spreadsheet saves the same columns with quotes, commas or semicolons."""

    def tagged(split: Callable[[str], Row]) -> int:
        return sum(len(row) > 1 and any(map(is_tag, row)) for row in map(split, lines[:100]))

    splitters: list[Callable[[str], Row]] = [partial(_split_cells, each) for each in "\t;,"]
    if any(map(_SPREADSHEET_MARK.match, lines)):
        return splitters[0]
    return max([_split_plain, *splitters], key=tagged)


def _is_capital_word(text: str) -> bool:
    return text.isupper() and " " not in text


def _are_tags(column: Sequence[str]) -> bool:
    numbers = all(map(str.isdigit, column)) and set(column) != {"0"}  # Offsets, or heads.
    return not numbers and sum(map(is_tag, column)) >= len(column) / 2


def _guess(columns: Sequence[Sequence[str]]) -> list[str]:
    if len(columns) < 2:
        return ["token"] if columns else ["token", "tag"]
    names = ["_"] * len(columns)
    numbered = len(columns) > 2 and all(map(str.isdigit, columns[0]))
    others = list(range(numbered, len(columns)))
    tagged = [n for n in others if _are_tags(columns[n]) and set(columns[n]) != {"_"}]
    if tagged == others[:1] and not any(map(has_prefix, columns[tagged[0]])):
        tagged = []  # Tags come first only where that is beyond doubt.
    tag = (tagged or others)[-1]
    token, *rest = (number for number in others if number != tag)
    names[token], names[tag] = "token", "tag"
    for number in rest:
        values, half = columns[number], len(columns[number]) / 2
        same = sum(a.lower() == b.lower() for a, b in zip(values, columns[token], strict=True))
        layer = "lemma" if same > half else "pos" if sum(map(str.isupper, values)) > half else "_"
        if layer not in names and number not in tagged:
            names[number] = layer
    return names
