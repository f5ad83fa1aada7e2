"""CoNLL columns: a token per line, and a blank line after each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, starmap

from nerfw.plugin import Document, Entity, Format, Holds, InputError, Match, Records, Source
from nerfw_plugins.formats import ConllOptions, tags
from nerfw_plugins.formats.columns import DOCUMENT_START, ColumnLayout
from nerfw_plugins.formats.contiguous import contiguous_entities
from nerfw_plugins.formats.json_records import is_json
from nerfw_plugins.formats.token_rows import LAYERS, TagLayer, drafts
from nerfw_plugins.formats.tokens import OutputTokens

_COLUMN_NAMES = re.compile(r"^# global\.columns = (.*)", re.MULTILINE)
_CONLLU_COLUMNS = 10
_KNOWN_COLUMNS = ("token", "tag", "sentence", "document", *LAYERS)
_CONLL_SUFFIXES = (".conll", ".iob", ".iob2", ".bio")


class Conll(Format[ConllOptions]):
    """Any number of columns, of which several may hold tags."""

    suffixes = (*_CONLL_SUFFIXES, ".tsv", ".txt", ".csv")

    def __init__(self, options: ConllOptions, skip_unwritable: bool = False) -> None:
        super().__init__(options, skip_unwritable)
        # The other markers are for tools that take no comments.
        self.holds = Holds.PREDICTED if options.marker == "newdoc" else Holds.NOTHING

    def select(self, sources: Iterable[Source]) -> Iterator[Source]:
        for source in super().select(sources):
            if source.suffix != ".csv" or self.recognise(source):
                yield source
            else:
                source.skip("tables with no tags")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if source.suffix in _CONLL_SUFFIXES:
            return Match.LIKELY
        if is_json(source) or source.is_binary or source.head.startswith("#FORMAT=WebAnno"):
            return Match.NONE
        layout = ColumnLayout(source.head_lines[:100])
        fits = layout.is_conll() and len(layout.names) != _CONLLU_COLUMNS
        return Match.CERTAIN if fits else Match.NONE

    def read(self, source: Source) -> Records:
        declared = _COLUMN_NAMES.search(source.head)
        named = self.options.columns or (declared[1] if declared else "")
        layout = ColumnLayout(source.head_lines, named.replace(",", " ").split())
        if "token" not in layout.names:
            raise source.error("Name the token's column: --format-option columns=token,pos,_,tag.")
        if layout.names != ["token", "tag"] and not named:
            shown = (name if name in _KNOWN_COLUMNS else "_" for name in layout.names)
            source.decide(f"columns={','.join(shown)}")
        layers = self._tag_layers(layout, source, guessed=not named) if source.annotations else []
        return (draft.document(layout.names, source, layers) for draft in drafts(source, layout))

    def _tag_layers(self, layout: ColumnLayout, source: Source, *, guessed: bool) -> list[TagLayer]:
        columns = [number for number, name in enumerate(layout.names) if name == "tag"]
        names, samples, layers = tags.parse_names(self.options.tag_names), layout.samples(), []
        if guessed and any(starmap(_are_alike, combinations(samples, 2))):
            raise source.error(
                "Two columns have much the same tags, as gold and predictions do. Name the one to "
                "read, as in --format-option columns=token,tag,_, or both to read them as layers."
            )
        for column, sample in zip(columns, samples, strict=True):
            spelling = tags.Spelling.of(sample, names)
            try:
                layers.append(
                    TagLayer(column, spelling, tags.Strictness.of(spelling.standard(sample)))
                )
            except InputError as error:
                raise source.error(error.problem) from None
        return layers

    def render(self, documents: Iterable[Document]) -> bytes:
        return "".join(
            f"{line}\n" for document in documents for line in self._lines(document)
        ).encode()

    def _lines(self, document: Document) -> Iterator[str]:
        entities = self._flat(document)
        tokens = OutputTokens(document, entities, spaces=True)
        layers = document.tokens.layers if document.tokens else {}
        shown = [layers[name] for name in LAYERS if name in layers]
        table = [tokens.words, *([layer[n] or "_" for n in tokens.origins] for layer in shown)]
        table.append(self._tags(document, entities, tokens))
        if self.options.marker == "newdoc":
            yield f"# newdoc id = {' '.join(document.id.split())}"
            if document.predicted:
                yield f"# predicted = {' '.join(document.predicted_by.split())}"
        elif self.options.marker == "docstart":
            yield DOCUMENT_START + "\tO" * (len(table) - 1) + "\n"
        rows = list(map("\t".join, zip(*table, strict=True)))
        for sentence in tokens.sentences():
            yield "\n".join(rows[sentence.start : sentence.stop]) + "\n"

    def _flat(self, document: Document) -> list[Entity]:
        """The entities that tags can hold. Of those that overlap, the longest stays."""
        taken, kept = bytearray(len(document.text)), []
        entities = contiguous_entities(self, document, "CoNLL")
        for entity in sorted(entities, key=lambda span: (span.start - span.end, span.key)):
            if " ".join(entity.label.split()) != entity.label:
                self.cannot_hold(document, entity, "a CoNLL label has no tab or line break")
            elif 1 in taken[entity.start : entity.end]:
                self.cannot_hold(document, entity, "CoNLL has no overlapping entities")
            else:
                taken[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
                kept.append(entity)
        return sorted(kept, key=lambda entity: entity.key)

    def _tags(
        self, document: Document, entities: Sequence[Entity], tokens: OutputTokens
    ) -> list[str]:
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


def _are_alike(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two columns agree on most of the tokens that either tags."""
    tagged = [pair for pair in zip(first, second, strict=True) if pair != ("O", "O")]
    same = sum(left == right for left, right in tagged)
    return len(tagged) / 2 <= same < len(tagged)
