"""Groups the rows of a file with a token per line into sentences and documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice, pairwise
from operator import add
from typing import NamedTuple

from nerfw.io.sources import MAX_DOCUMENT, MAX_LINE, TOO_LARGE, TOO_LONG
from nerfw.plugin import Document, Entity, GivenTokens, InputError, Slip, Source
from nerfw_plugins.formats import tags
from nerfw_plugins.formats.columns import DOCUMENT_START, ColumnLayout, Row, is_comment, is_header

LAYERS = ("lemma", "pos")

_READ = ("token", "gap", *LAYERS)
_PREDICTED = re.compile(r"# predicted =(.*)")
_NEW_DOCUMENT = re.compile(r"# ?newdoc\b(?: id ?= ?(.*))?")
_SENTENCE_ID = re.compile(r"# ?sent_id ?= ?(.*)")
_MARKER = re.compile(rf"(?:^|\r)(?:{DOCUMENT_START}|# ?newdoc\b)", re.MULTILINE | re.IGNORECASE)


class TagLayer(NamedTuple):
    """A column of tags, and how to read it."""

    column: int
    spelling: tags.Spelling
    strictness: tags.Strictness


@dataclass
class Draft:
    """The rows of one document."""

    id: str = ""
    sentences: list[list[Row]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """Where each sentence starts."""
    slips: tuple[Slip, ...] = ()
    error: InputError | None = None
    predicted_by: str | None = None
    size: int = 0
    characters: int = 0

    def document(
        self, names: Sequence[str], source: Source, layers: Sequence[TagLayer]
    ) -> Document | InputError:
        """A space follows each token, unless a `gap` column differs. A sentence is a line."""
        if self.error:
            return self.error
        rows = list(chain.from_iterable(self.sentences))
        table = {name: [row[n] for row in rows] for n, name in enumerate(names) if name in _READ}
        bounds = [0, *accumulate(map(len, self.sentences))]
        gaps = table.get("gap") or [" "] * len(rows)
        for bound in bounds[1:]:
            gaps[bound - 1] = "\n"
        spaced = list(map(add, table["token"], gaps))
        text = "".join(spaced)[:-1]
        starts = [0, *accumulate(map(len, spaced))][:-1]
        ends = list(map(add, starts, map(len, table["token"])))
        given = {name: table[name] for name in LAYERS if name in table}
        tokens = GivenTokens(starts, ends, bounds[:-1], given)
        columns = [[row[layer.column] for row in rows] for layer in layers if source.annotations]
        if not columns or (rows and all({*column} == {tags.NOT_ANNOTATED} for column in columns)):
            return Document(self.id, text, (), {}, tokens, False, self.slips)
        entities, slips = [], list(self.slips)
        for (_, spelling, strictness), written in zip(layers, columns, strict=True):
            try:
                column = spelling.standard(written)
            except InputError as error:
                return source.error(error.problem, self.lines[0])
            for line, (low, high) in zip(self.lines, pairwise(bounds), strict=True):
                for label, first, last in tags.spans(column[low:high]):
                    start, end = starts[low + first], ends[low + last]
                    entities.append(Entity(label, ((start, end),), text=text[start:end]))
                    if not strictness.allows(column[low + first], column[low + last]):
                        problem = f"The tags of this {label} entity do not open or close it."
                        slips.append(Slip(problem, str(source), line + first, label, True, True))
        if len(layers) > 1:
            entities = sorted(set(entities), key=lambda entity: entity.key)
        predicted, by = self.predicted_by is not None, self.predicted_by or ""
        return Document(
            self.id, text, entities, {}, tokens, True, tuple(slips), predicted, predicted_by=by
        )


def drafts(source: Source, layout: ColumnLayout) -> Iterator[Draft]:
    for number, draft in enumerate(_drafts(source, layout), 1):
        draft.id = draft.id or source.numbered(number)
        yield draft


def _drafts(source: Source, layout: ColumnLayout) -> Iterator[Draft]:
    """Without document markers, each sentence is a document."""
    marked = bool(_MARKER.search(source.head))
    width, split, tag = len(layout.names), layout.split, layout.tag if layout.prefixed else None
    draft, in_sentence, started = Draft(), False, False
    marked |= "document" in layout.names
    for number, line in _lines(source, layout):
        row = None if line[:1] == "#" and is_comment(line) else split(line)
        new = _NEW_DOCUMENT.match(line) if row is None else None
        if new or (row and row[0].upper() == DOCUMENT_START):
            if draft.size or (marked and draft.id and new):
                yield draft
            if draft.size or new:
                draft = Draft(new[1].strip() if new and new[1] else "")
            marked, in_sentence = True, False
        elif row is None:
            if not marked and (name := _SENTENCE_ID.match(line)):
                draft.id = name[1].strip()
            elif mark := _PREDICTED.match(line):
                draft.predicted_by = mark[1].strip()
        elif not row:
            in_sentence = False
            if not marked and (draft.sentences or draft.error):
                yield draft
                draft = Draft()
        elif started or not is_header(row):
            started = True
            draft.size += len(line)
            draft.characters += len(row[0]) + 1
            if draft.size > MAX_LINE or draft.characters > MAX_DOCUMENT + 1:
                raise source.error(TOO_LARGE if draft.size > MAX_LINE else TOO_LONG, number)
            if len(row) != width:
                _note_ragged(draft, len(row), width, source, number)
            elif tag is not None and not tags.is_tag(row[tag]):
                problem = "This row has no tag such as O or B-Label. Correct it, or remove a title."
                draft.error = draft.error or source.error(problem, number)
            elif in_sentence:
                draft.sentences[-1].append(row)
            else:
                draft.sentences.append([row])
                draft.lines.append(number)
                in_sentence = True
    if draft.size or (marked and draft.id):
        yield draft


def _lines(source: Source, layout: ColumnLayout) -> Iterator[tuple[int, str]]:
    has_groups = "document" in layout.names or "sentence" in layout.names
    lines = islice(source.lines(), layout.title_lines, None)
    return _with_separators(lines, layout) if has_groups else lines


def _with_separators(
    lines: Iterator[tuple[int, str]], layout: ColumnLayout
) -> Iterator[tuple[int, str]]:
    """Where a column numbers documents or sentences, add the lines that would separate them."""
    names = layout.names
    groups = {name: names.index(name) for name in ("document", "sentence") if name in names}
    current: dict[str, str] = {}
    for number, line in lines:
        row = [] if is_comment(line) else layout.split(line)
        if not row and "sentence" in groups:
            continue
        if len(row) == len(names) and (current or not is_header(row)):
            for name, column in groups.items():
                if row[column] and row[column] != current.get(name):
                    current[name] = row[column]
                    yield number, "" if name == "sentence" else f"# newdoc id = {row[column]}"
        yield number, line


def _note_ragged(draft: Draft, fields: int, width: int, source: Source, line: int) -> None:
    problem = f"This row has {fields} {'column' if fields == 1 else 'columns'}, not {width}."
    if fields == 1 and source.annotations and not draft.slips:
        # One stray word harms no entity around it, so it counts as a slip.
        draft.slips = (Slip(problem, str(source), line, "", False),)
    elif not draft.error:
        draft.error = source.error(f"{problem} Correct it.", line)
