"""Works out what the columns of a CoNLL file hold."""

import re
from collections import Counter
from collections.abc import Sequence

TAG = re.compile(r"[O0o]|([BIESLUM])[-_](.+)|([bi])-(.+)|([BIES])")
"""A tag that says by itself that it is one. Any other word is a label without a prefix."""

_COMMENT = re.compile(r"# ?[\w.][\w. -]{0,40}=")
_NAMES = {
    **dict.fromkeys(["token", "tokens", "word", "words", "form"], "token"),
    **dict.fromkeys(["tag", "tags", "label", "labels", "ner", "ne", "ner_tag", "entity"], "tag"),
    **dict.fromkeys(["pos", "upos"], "pos"),
    "lemma": "lemma",
}
DOCUMENT_START = "-DOCSTART-"


def split_row(line: str) -> list[str]:
    """Tabs separate fields, or else spaces do. A no-break space never does."""
    fields = line.split("\t") if "\t" in line else line.split(" ")
    if " " in line or "" in fields:
        return [field for each in fields if (field := each.strip(" "))]
    return fields


def is_comment(line: str) -> bool:
    """`#` is also a token, short for fracture, but then a tag follows it."""
    if not line.startswith("#"):
        return False
    fields = split_row(line)
    if _COMMENT.match(line) or len(fields) == 1:
        return True
    tagged = TAG.fullmatch(fields[-1]) or (len(fields) == 2 and fields[-1].isupper())
    return "\t" not in line.rstrip() and not tagged


def sample_rows(lines: Sequence[str]) -> list[list[str]]:
    rows = (split_row(line) for line in lines[:2000] if not is_comment(line))
    return [row for row in rows if row and row[0].upper() != DOCUMENT_START]


def named_columns(names: Sequence[str]) -> list[str]:
    return [_NAMES.get(name.strip().lower(), name.strip().lower()) for name in names]


def is_header(row: Sequence[str]) -> bool:
    names = named_columns(row)
    return names.count("token") == names.count("tag") == 1


def usual_rows(rows: Sequence[list[str]]) -> list[list[str]]:
    """The rows that have the most usual number of fields."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else 1
    return [row for row in rows if len(row) == width]


def tag_share(column: Sequence[str]) -> float:
    return sum(bool(TAG.fullmatch(value)) for value in column) / len(column)


def guess_columns(rows: Sequence[list[str]]) -> list[str]:
    if rows and is_header(rows[0]):
        return named_columns(rows[0])
    columns = list(zip(*usual_rows(rows), strict=True))
    if len(columns) < 2:
        return ["token"] if columns else ["token", "tag"]
    names = ["_"] * len(columns)
    token = int(len(columns) > 2 and all(map(str.isdigit, columns[0])))
    later = range(token + 1, len(columns))
    # Offsets and heads hold zeros too, but never a label.
    tags = [n for n in later if tag_share(columns[n]) >= 0.5 and not _are_numbers(columns[n])]
    worded = [n for n in later if any(map(str.isalpha, columns[n]))]
    names[token], names[(tags or worded or later)[-1]] = "token", "tag"
    for number in later:
        values, half = columns[number], len(columns[number]) / 2
        same = sum(a.lower() == b.lower() for a, b in zip(values, columns[token], strict=True))
        layer = "lemma" if same > half else "pos" if sum(map(str.isupper, values)) > half else "_"
        if names[number] == "_" and layer not in names and tag_share(values) < 0.5:
            names[number] = layer
    return names


def are_tagged_tokens(lines: Sequence[str]) -> bool:
    """Whether some lines are CoNLL, and not notes or a table of them."""
    rows = sample_rows(lines[:200])
    usual, names = usual_rows(rows), guess_columns(rows)
    if not usual or len(usual) < len(rows) / 2 or len(usual[0]) != len(names) or "tag" not in names:
        return False
    found = [row[names.index("tag")] for row in usual if not is_header(row)]
    cells = [cell for row in usual for cell in row[:-1]]
    if not found or sum(cell.count(" ") for cell in cells) > len(usual) / 2:
        return False
    if not any("\t" in line for line in lines):  # A short note can end in a word like a tag.
        return len(usual) > 1 and tag_share(found) >= 0.5
    labels = all(tag.isupper() and " " not in tag for tag in found)
    return labels or (tag_share(found) >= 0.5 and not _are_numbers(found))


def _are_numbers(column: Sequence[str]) -> bool:
    return all(map(str.isdigit, column)) and set(column) != {"0"}
