"""CoNLL columns: a token per line, and a blank line after each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence

from nerfw.io.sources import Source
from nerfw.plugin import Document, Entity, Format, Match, Records
from nerfw_plugins.formats import ConllOptions, tags
from nerfw_plugins.formats.columns import DOCUMENT_START, Layout
from nerfw_plugins.formats.json_records import is_json
from nerfw_plugins.formats.token_rows import LAYERS, drafts
from nerfw_plugins.formats.tokens import Tokens

_COLUMN_NAMES = re.compile(r"^# global\.columns = (.*)", re.MULTILINE)
_CONLLU_COLUMNS = 10
_OWN_SUFFIXES = (".conll", ".iob", ".iob2", ".bio")


class Conll(Format[ConllOptions]):
    suffixes = (*_OWN_SUFFIXES, ".tsv", ".txt")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if source.suffix in _OWN_SUFFIXES:
            return Match.LIKELY
        if is_json(source):
            return Match.NONE
        layout = Layout(source.head_lines[:100])
        fits = layout.is_conll() and len(layout.names) != _CONLLU_COLUMNS
        return Match.CERTAIN if fits else Match.NONE

    def read(self, source: Source) -> Records:
        declared = _COLUMN_NAMES.search(source.head)
        named = self.options.columns or (declared[1] if declared else "")
        layout = Layout(source.head_lines, named.replace(",", " ").split())
        if "token" not in layout.names:
            raise source.error("Name the token's column: --format-option columns=token,pos,_,tag.")
        return (
            draft.document(layout.names, source.annotations) for draft in drafts(source, layout)
        )

    def render(self, documents: Iterable[Document]) -> bytes:
        return "".join(f"{line}\n" for each in documents for line in self._lines(each)).encode()

    def _lines(self, document: Document) -> Iterator[str]:
        entities = self._flat(document)
        tokens = Tokens(document, entities, spaces=True)
        layers = document.tokens.layers if document.tokens else {}
        shown = [layers[name] for name in LAYERS if name in layers]
        table = [tokens.words, *([layer[n] or "_" for n in tokens.origins] for layer in shown)]
        table.append(self._tags(document, entities, tokens))
        if self.options.marker == "newdoc":
            yield f"# newdoc id = {' '.join(document.id.split())}"
        elif self.options.marker == "docstart":
            yield DOCUMENT_START + "\tO" * (len(table) - 1) + "\n"
        rows = list(map("\t".join, zip(*table, strict=True)))
        for sentence in tokens.sentences():
            yield "\n".join(rows[sentence.start : sentence.stop]) + "\n"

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
        column = ["O" if document.annotated else tags.NOT_ANNOTATED] * len(tokens.words)
        firsts = set(tokens.bounds)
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
