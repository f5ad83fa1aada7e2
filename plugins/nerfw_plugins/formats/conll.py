"""CoNLL columns: a token per line, and a blank line after each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from nerfw.plugin import ConfigError, Document, Entity, InputError, Slip
from nerfw.plugin.formats import Format, Match, Records
from nerfw.plugin.sources import MAX_DOCUMENT, TOO_LONG, Source
from nerfw_plugins.formats import ConllOptions, columns, tags
from nerfw_plugins.formats.columns import DOCUMENT_START
from nerfw_plugins.formats.tokens import Tokens, join_sentences

_NEW_DOCUMENT = re.compile(r"# ?newdoc\b(?: id ?= ?(.*))?")
_SENTENCE_ID = re.compile(r"# ?sent_id ?= ?(.*)")
_COLUMN_NAMES = re.compile(r"^# global\.columns = (.*)", re.MULTILINE)
_MARKER = re.compile(rf"(?:^|\r)(?:{DOCUMENT_START}|# ?newdoc\b)", re.MULTILINE | re.IGNORECASE)
_LAYERS = ("lemma", "pos")


@dataclass
class _Draft:
    """The rows of one document."""

    id: str | None = None
    sentences: list[list[list[str]]] = field(default_factory=list)
    slips: list[Slip] = field(default_factory=list)
    error: InputError | None = None
    size: int = 0


class Conll(Format[ConllOptions]):
    suffixes: tuple[str, ...] = (".conll", ".iob", ".iob2", ".bio", ".tsv", ".txt")  # type: ignore[misc]

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if source.suffix in cls.suffixes[:-2]:
            return Match.CERTAIN
        rows = columns.sample_rows(source.head_lines, 200)
        usual = columns.usual_rows(rows)
        if not usual or len(usual) < 0.6 * len(rows) or len(usual[0]) < 2:
            return Match.NONE
        names = columns.guess_columns(rows)
        if len(names) != len(usual[0]):
            return Match.NONE
        found = [row[names.index("tag")] for row in usual]
        tabbed = "\t" in source.head
        tagged = columns.tag_share(found) >= 0.5 or (
            tabbed and all(tag.isupper() or columns.TAG.fullmatch(tag) for tag in found)
        )
        # Notes have spaces in their cells, and a short note can end in something like a tag.
        words = sum(" " in cell for row in usual for cell in row[:-1]) <= len(usual) / 2
        fits = tagged and words and (tabbed or len(usual) > 1) and source.suffix != ".conllu"
        return (
            Match.CERTAIN
            if fits and not any(tag.isdigit() and tag != "0" for tag in found)
            else Match.NONE
        )

    def read(self, source: Source) -> Records:
        names = self._column_names(source)
        for number, draft in enumerate(self._drafts(source, len(names)), 1):
            name = draft.id or source.numbered(number)
            yield draft.error or _document(name, draft, names, source.annotations)

    def _column_names(self, source: Source) -> list[str]:
        declared = _COLUMN_NAMES.search(source.head)
        stated = self.options.columns or (declared and declared[1])
        if not stated:
            return columns.guess_columns(columns.sample_rows(source.head_lines))
        names = columns.named_columns(stated.replace(",", " ").split())
        if "token" not in names:
            raise ConfigError(f"{source}: The columns must include `token`, as in token,pos,_,tag.")
        return names

    def _row(self, line: str) -> list[str] | None:
        """A token's fields, none for a blank line, or None for a line that holds no token."""
        return None if line[:1] == "#" and columns.is_comment(line) else columns.split_row(line)

    def _drafts(self, source: Source, width: int) -> Iterator[_Draft]:
        marked = bool(_MARKER.search(source.head))
        draft, in_sentence, first = _Draft(), False, True
        for number, line in source.lines():
            row = self._row(line)
            new = _NEW_DOCUMENT.match(line) if row is None else None
            if new or (row and row[0].upper() == DOCUMENT_START):
                if draft.size or (marked and draft.id and new):
                    yield draft
                draft, marked, in_sentence = _Draft(new and new[1] and new[1].strip()), True, False
            elif row is None:
                if not marked and (name := _SENTENCE_ID.match(line)):
                    draft.id = name[1].strip()
            elif not row:
                in_sentence = False
                if not marked and (draft.sentences or draft.error):
                    yield draft
                    draft = _Draft()
            elif first and columns.is_header(row):
                first = False
            else:
                first = False
                draft.size += len(row[0]) + 1
                if draft.size > MAX_DOCUMENT + 1:
                    raise source.error(TOO_LONG, number)
                if len(row) != width:
                    _note_ragged(draft, len(row), width, source, number)
                elif in_sentence:
                    draft.sentences[-1].append(row)
                else:
                    draft.sentences.append([row])
                    in_sentence = True
        if draft.size or (marked and draft.id):
            yield draft

    def render(self, documents: Iterable[Document]) -> bytes:
        return "".join(f"{line}\n" for each in documents for line in self._lines(each)).encode()

    def _lines(self, document: Document) -> Iterator[str]:
        entities = self._flat(document)
        tokens = Tokens(document, entities, spaces=True)
        layers = document.tokens.layers if document.tokens else {}
        shown = [layers[name] for name in _LAYERS if name in layers]
        table = [tokens.words, *([layer[n] or "_" for n in tokens.origins] for layer in shown)]
        if document.annotated:
            table.append(self._tags(document, entities, tokens))
        if self.options.marker == "newdoc":
            yield f"# newdoc id = {' '.join(document.id.split())}"
        elif self.options.marker == "docstart":
            yield DOCUMENT_START + "\tO" * (len(table) - 1) + "\n"
        for sentence in tokens.sentences():
            yield from ("\t".join(column[token] for column in table) for token in sentence)
            yield ""

    def _flat(self, document: Document) -> list[Entity]:
        """The entities that tags can hold. Of those that overlap, the longest stays."""
        taken, kept = bytearray(len(document.text)), []
        for entity in sorted(document.entities, key=lambda each: (each.start - each.end, each.key)):
            if len(entity.fragments) > 1:
                self.cannot_hold(document, entity, "CoNLL has no discontinuous entities")
            elif " ".join(entity.label.split()) != entity.label:
                self.cannot_hold(document, entity, "a CoNLL label has no tab or line break")
            elif 1 in taken[entity.start : entity.end]:
                self.cannot_hold(document, entity, "CoNLL has no overlapping entities")
            else:
                taken[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
                kept.append(entity)
        return sorted(kept, key=lambda each: each.key)

    def _tags(self, document: Document, entities: Sequence[Entity], tokens: Tokens) -> list[str]:
        column, firsts = ["O"] * len(tokens.words), set(tokens.bounds)
        for entity in entities:
            span = tokens.of(entity)
            follows_same = span.start not in firsts and column[span.start - 1][2:] == entity.label
            if not span:
                self.cannot_hold(document, entity, "it covers no token")
            elif follows_same and self.options.tags == "io":
                self.cannot_hold(document, entity, "IO tags would join it to the one before")
            else:
                column[span.start : span.stop] = tags.entity_tags(
                    entity.label, len(span), self.options.tags, follows_same
                )
        return column


def _note_ragged(draft: _Draft, fields: int, width: int, source: Source, line: int) -> None:
    problem = f"This row has {fields} {'column' if fields == 1 else 'columns'}, not {width}."
    if fields == 1 and source.annotations:  # A stray word, which harms no entity around it.
        draft.slips.append(Slip(problem, str(source), line, "", False))
    else:
        fix = "Correct it, or name the columns with --format-option columns=token,tag."
        draft.error = draft.error or source.error(f"{problem} {fix}", line)


def _document(name: str, draft: _Draft, names: list[str], annotations: bool) -> Document:
    def column(name: str) -> list[list[str]]:
        number = names.index(name)
        return [[row[number] for row in sentence] for sentence in draft.sentences]

    text, tokens = join_sentences(column("token"))
    if layers := [layer for layer in _LAYERS if layer in names]:
        values = {layer: [each for row in column(layer) for each in row] for layer in layers}
        tokens = replace(tokens, layers=values)
    annotated = annotations and "tag" in names
    entities = []
    for offset, sentence in (
        zip(tokens.sentence_starts, column("tag"), strict=True) if annotated else ()
    ):
        for label, first, last in tags.spans(sentence):
            start, end = tokens.starts[offset + first], tokens.ends[offset + last]
            entities.append(Entity(label, ((start, end),), text=text[start:end]))
    return Document(name, text, entities, {}, tokens, annotated, tuple(draft.slips))
