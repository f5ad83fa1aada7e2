"""Works out how a CoNLL file separates its columns, and what they hold."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, product

from nerfw_plugins.formats.tags import are_suffixed, has_prefix, is_tag

Row = list[str]

DOCUMENT_START = "-DOCSTART-"

_COMMENT = re.compile(r"# [\w. -]{1,40}=|#\w{1,40} ?=[^\t]*$")
_SPREADSHEET_MARK = re.compile(r'"(?:""|,|;)"\t')
_NAMES = {
    **dict.fromkeys(["tokens", "word", "words", "form"], "token"),
    **dict.fromkeys(["tags", "label", "labels", "ner", "ne", "ner_tag", "entity"], "tag"),
    "upos": "pos",
    "ner_tags": "tag",
}
_GROUP_NAME = re.compile(
    r"(?:(sent|sentence)|doc|document|note|file)[ _]?(?:#|id|idx|no|num|number)?"
)
_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_SPREADSHEET_CELL = re.compile(r'(?:^|\t)"[^\t]+"(?:\t|$)')
_MOST_TITLE_LINES = 6
_LINES_SAMPLED = 1000
_ROWS_BEYOND_CHANCE = 30
_MOST_COLUMNS_OF_FEW_ROWS = 4


class ColumnLayout:
    """Judged from a file's first lines, unless the columns are `named`."""

    def __init__(self, lines: Sequence[str] = (), named: Sequence[str] = ()) -> None:
        table = _table_header(lines)
        self.title_lines = table[0] if table and not is_comment(lines[0]) else 0
        """How many lines stand above the header."""
        lines = [line for line in lines[self.title_lines : _LINES_SAMPLED] if not is_comment(line)]
        self.split = _splitter(lines)
        rows = [row for row in map(self.split, lines) if row and row[0].upper() != DOCUMENT_START]
        if self.split is _split_plain and (width := _width_of_spaced_labels(rows, lines)):
            self.split = partial(_split_spaced_label, width)
            rows = [_joined_label(width, row) for row in rows]
        header = rows.pop(0) if rows and is_header(rows[0]) else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width = len(named or header) or max(widths, key=widths.__getitem__, default=1)
        self._usual = [row for row in rows if len(row) == width]
        self._is_regular = len(self._usual) >= len(rows) / 2
        self._is_whole = len(self._usual) == len(rows)
        self._has_tabs = any("\t" in line for line in lines)
        self._has_header = bool(header)
        self._is_narrow = self._has_tabs or width <= _MOST_COLUMNS_OF_FEW_ROWS
        self.names = _standard(named or header) or _guess(list(zip(*self._usual, strict=True)))
        self.tag = self.names.index("tag") if "tag" in self.names else None
        self._tags = [] if self.tag is None else [row[self.tag] for row in self._usual]
        bare = sum(not is_tag(tag) for tag in self._tags)
        self._suffixed = are_suffixed(self._tags)
        self.prefixed = not self._suffixed and sum(map(has_prefix, self._tags)) > bare
        """Whether the file's tags are such as `B-Drug`, so that a bare word is none."""

    def samples(self) -> list[list[str]]:
        """The first values of each column of tags."""
        columns = [number for number, name in enumerate(self.names) if name == "tag"]
        return [[row[number] for row in self._usual] for number in columns]

    def is_conll(self) -> bool:
        """Whether the lines are tagged tokens, and not notes or a table of them."""
        if self._has_header and (self.prefixed or self._suffixed):
            return True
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
        only_tags = self._suffixed or all(is_tag(tag) or _is_capital_word(tag) for tag in tags)
        short = only_tags and self._is_whole and self._is_narrow
        marked = self.prefixed or self._suffixed or self.split is _split_plain
        return marked and (many or (short and len(self._tags) > 1))


def is_comment(line: str) -> bool:
    """`#` is also a token, short for fracture, but then a tag follows it."""
    if not line.startswith("#"):
        return False
    if _COMMENT.match(line):
        return True
    fields = re.split(r"[ ,;]+", line.strip())
    if "\t" in line.rstrip():
        cells = _split_plain(line)[1:]
        could_be_tags = (is_tag(cell) or cell.isalnum() or are_suffixed([cell]) for cell in cells)
        return (len(cells) > 1 or line.startswith("# ")) and not any(could_be_tags)
    is_bare_tag = len(fields) == 2 and (_is_capital_word(fields[1]) or fields[1].isdecimal())
    return not (is_tag(fields[-1]) or are_suffixed(fields[-1:]) or is_bare_tag)


def is_header(row: Row) -> bool:
    names = _standard(row)
    return names.count("token") == 1 and "tag" in names


def _standard(names: Sequence[str]) -> list[str]:
    return [_standard_name(name.lower()) for name in names]


def _standard_name(name: str) -> str:
    if group := _GROUP_NAME.fullmatch(name):
        return "sentence" if group[1] else "document"
    return _NAMES.get(name, name) or "_"


def _split_plain(line: str) -> Row:
    """Tabs separate fields, or else spaces do. A no-break space never does."""
    fields = line.split("\t") if "\t" in line else line.split(" ")
    return _trimmed(fields) if " " in line or "" in fields else fields


def _cells(delimiter: str, line: str) -> Row:
    try:
        return next(csv.reader([line], delimiter=delimiter), [])
    except csv.Error:
        return [line]


def _split_cells(delimiter: str, line: str) -> Row:
    return _trimmed(_cells(delimiter, line))


def _split_grouped(delimiter: str, optional: Sequence[int], line: str) -> Row:
    """The `optional` cells may be empty: a sentence's number may stand in its first row only."""
    quoted = delimiter != "\t" or _SPREADSHEET_CELL.search(line)
    cells = [cell.strip(" ") for cell in (_cells(delimiter, line) if quoted else line.split("\t"))]
    return [cell for n, cell in enumerate(cells) if cell or n in optional] if any(cells) else []


def _width_of_spaced_labels(rows: Sequence[Row], lines: Sequence[str]) -> int | None:
    """The number of columns, if spaces separate them and the last one is the tag."""
    widths = {len(row) for row in rows if row[-1] == "O"}
    if len(widths) != 1 or any("\t" in line for line in lines):
        return None
    (width,) = widths
    return width if width > 1 and any(has_prefix(row[:width][-1]) for row in rows) else None


def _joined_label(width: int, row: Row) -> Row:
    """`B-Medical problem` as one tag."""
    if len(row) > width and has_prefix(row[width - 1]) and not any(map(is_tag, row[width:])):
        return [*row[: width - 1], " ".join(row[width - 1 :])]
    return row


def _split_spaced_label(width: int, line: str) -> Row:
    return _joined_label(width, _split_plain(line))


def _trimmed(fields: Row) -> Row:
    return [field for cell in fields if (field := cell.strip(" "))]


def _table_header(lines: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """A spreadsheet's header, below any title: its number from 0, its delimiter and its names."""
    for (number, line), mark in product(enumerate(lines[:_MOST_TITLE_LINES]), "\t;,"):
        names = _standard([name.strip() for name in _cells(mark, line)])
        if is_header(names):
            return number, mark, names
        if any(map(is_tag, _split_cells(mark, line)[1:])):
            break
    return None


def _splitter(lines: Sequence[str]) -> Callable[[str], Row]:
    """A spreadsheet saves the same columns with quotes, commas or semicolons."""

    def tagged(split: Callable[[str], Row]) -> int:
        return sum(len(row) > 1 and any(map(is_tag, row)) for row in map(split, lines[:100]))

    if table := _table_header(lines):
        _, mark, names = table
        optional = [n for n, name in enumerate(names) if name in ("sentence", "document", "_")]
        if names[0] == "_" or {"sentence", "document"} & {*names}:
            return partial(_split_grouped, mark, optional)
    splitters: list[Callable[[str], Row]] = [partial(_split_cells, mark) for mark in "\t;,"]
    if any(map(_SPREADSHEET_MARK.match, lines)):
        return splitters[0]
    return max([_split_plain, *splitters], key=tagged)


def _is_capital_word(text: str) -> bool:
    return text.isupper() and " " not in text


def _are_tags(column: Sequence[str]) -> bool:
    numbers = all(map(str.isdigit, column)) and set(column) != {"0"}  # Offsets, or heads.
    return not numbers and (sum(map(is_tag, column)) >= len(column) / 2 or are_suffixed(column))


def _are_entity_tags(column: Sequence[str]) -> bool:
    """Whether it has tags such as `B-Drug`, which are not those of a chunker."""
    labels = {tag[2:] for tag in set(column) if has_prefix(tag) and len(tag) > 1}
    return _are_tags(column) and (bool(labels - _CHUNKS) or are_suffixed(column))


def _are_sentence_numbers(column: Sequence[str]) -> bool:
    """Unlike the numbers of tokens, many repeat the one before."""
    return sum(before == after for before, after in pairwise(column)) > len(column) / 3


def _guess(columns: Sequence[Sequence[str]]) -> list[str]:
    if len(columns) < 2:
        return ["token"] if columns else ["token", "tag"]
    names = ["_"] * len(columns)
    numbered = len(columns) > 2 and all(map(str.isdigit, columns[0]))
    others = list(range(numbered, len(columns)))
    tagged = [n for n in others if _are_tags(columns[n]) and set(columns[n]) != {"_"}]
    if tagged == others[:1] and not any(map(has_prefix, columns[tagged[0]])):
        tagged = []  # Tags come first only where that is beyond doubt.
    layers = [number for number in tagged if _are_entity_tags(columns[number])]
    if layers:  # A further layer may have no entity in the first lines.
        layers += [n for n in tagged if n > layers[0] and set(columns[n]) == {"O"}]
    if not layers or len(layers) == len(others):
        layers = (tagged or others)[-1:]
    token, *rest = (number for number in others if number not in layers)
    names[token] = "token"
    for number in layers:
        names[number] = "tag"
    if numbered and _are_sentence_numbers(columns[0]):
        names[0] = "sentence"
    for number in rest:
        values, half = columns[number], len(columns[number]) / 2
        same = sum(a.lower() == b.lower() for a, b in zip(values, columns[token], strict=True))
        layer = "lemma" if same > half else "pos" if sum(map(str.isupper, values)) > half else "_"
        if layer not in names and number not in tagged:
            names[number] = layer
    return names
