"""WebAnno TSV 3, as INCEpTION exports it: a token a line, and a column for each feature.

Offsets count UTF-16 units. `Label[3]` ties the tokens of one span together, `|` separates spans
that share a token, and `*` is a feature with no value.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nerfw.io.sources import MAX_DOCUMENT, MAX_LINE, TOO_LARGE, TOO_LONG, split_name
from nerfw.plugin import Annotation, Document, Format, Match, Records, Source, annotate
from nerfw_plugins.formats import WebAnnoOptions
from nerfw_plugins.formats.attributes import typed

_SIGNATURE = "#FORMAT=WebAnno TSV 3"
_GRAMMAR = re.compile(r"\.api\.(?:lexmorph|segmentation|syntax|transform|structure)\.")
_TOKEN = re.compile(r"\d+-\d+(?:\.\d+)?\t(\d{1,12})-(\d{1,12})\t(.*)")
_VALUE = re.compile(r"((?:\\.|[^\\|])+?)(?:\[(\d+)\])?(?:\||$)")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_LABEL_FEATURES = ("value", "label", "type", "tag", "category")


class _SpanLayer(NamedTuple):
    name: str
    columns: dict[str, int]
    """Each feature's column, counted after the token's."""


@dataclass
class _TiedSpan:
    layer: _SpanLayer
    start: int
    end: int
    line: int
    features: dict[str, str] = field(default_factory=dict)


class WebAnno(Format[WebAnnoOptions]):
    """A file is one annotator's copy of one document."""

    suffixes = (".tsv",)
    has_copies = True

    @classmethod
    def recognise(cls, source: Source) -> Match:
        return Match.CERTAIN if source.head.startswith(_SIGNATURE) else Match.NONE

    def read(self, source: Source) -> Records:
        if not self.recognise(source):
            raise source.error(f"This does not start with {_SIGNATURE}. Export it again.", 1)
        layers = list(self._layers(source))
        text = bytearray()  # In UTF-16, so that offsets index it.
        sentence: list[str] = []
        spans: dict[object, _TiedSpan] = {}
        size = 0
        for number, line in source.lines():
            if (size := size + len(line)) > MAX_LINE:
                raise source.error(TOO_LARGE, number)
            if line.startswith("#Text="):
                sentence.append(_unescaped(line.removeprefix("#Text=").rstrip("\t")))
            elif token := _TOKEN.fullmatch(line):
                start, end = int(token[1]), int(token[2])
                if sentence:
                    _place(text, "\n".join(sentence), start, source, number)
                    sentence = []
                _add_spans(spans, layers, token[3].split("\t")[1:], start, end, source, number)
            elif line.strip() and not line.startswith("#"):
                raise source.error("Expected a token: 1-1, its offsets and its text.", number)
        # A project's export has annotation/DOCUMENT/USER.tsv.
        in_project = source.folder and source.path.parent.parent.name in ("annotation", "curation")
        name = split_name(source.path.parent.name)[0] if in_project else source.name
        meta: dict[str, Any] = {"annotator": source.path.stem} if in_project else {}
        if in_project and source.path.parent.parent.name == "curation":
            meta["ground_truth"] = True
        document = Document(name, text.decode("utf-16-le", "replace"), (), meta, annotated=False)
        found = [self._annotation(span, source) for span in spans.values()]
        annotations = list(filter(None, found))
        yield annotate(document, annotations, source, "utf-16") if source.annotations else document

    def _layers(self, source: Source) -> Iterator[_SpanLayer]:
        column, names, wanted = 0, [], self.options.layer
        for line in source.head_lines:
            if not line.startswith("#T_"):
                continue
            kind, _, definition = line.rstrip().partition("=")
            name, *features = definition.split("|")
            features = features or [""]
            columns = {feature: column + number for number, feature in enumerate(features)}
            column += len(features)
            names.append(short := name.rpartition(".")[2])
            is_wanted = wanted in (name, short) if wanted else not _GRAMMAR.search(name)
            if kind == "#T_SP" and is_wanted:
                # A link takes two columns: its role, and then its target's type.
                plain = {
                    f: n for f, n in columns.items() if not f.startswith("ROLE_") and "." not in f
                }
                yield _SpanLayer(short, plain or {"": min(columns.values())})
            elif kind != "#T_SP" and not _GRAMMAR.search(name):
                source.skip("layers of relations or chains", source.annotations)
        if wanted and wanted.rpartition(".")[2] not in names:
            source.warn(f"A file has no layer {wanted!r}, only {', '.join(names) or 'tokens'}.")

    def _annotation(self, span: _TiedSpan, source: Source) -> Annotation | None:
        if span.start == span.end:
            source.skip("spans of no width", source.annotations)
            return None
        names = [name for name in span.layer.columns if name not in ("", "identifier")]
        usual = [name for name in names if name.lower() in _LABEL_FEATURES]
        chosen = self.options.label_feature
        feature = chosen if chosen in span.layer.columns else next(iter(usual or names), "")
        features = dict(span.features)
        if not feature or features.get(feature) in ("true", "false"):
            label = span.layer.name
            source.decide(f"the layer {label} as a label")
        elif not (label := features.pop(feature, "")):
            source.skip("spans with no label", source.annotations)
            return None
        else:
            source.decide(f"labels in {span.layer.name}.{feature}")
        if "identifier" in features:
            features["concept"] = features.pop("identifier")
        attributes = typed({name: value for name, value in features.items() if value != "false"})
        return Annotation(label, [(span.start, span.end)], None, span.line, None, attributes)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text)


def _place(text: bytearray, sentence: str, start: int, source: Source, line: int) -> None:
    """The file lacks what stood between sentences, so line breaks fill the gap."""
    if start > MAX_DOCUMENT:
        raise source.error(TOO_LONG, line)
    # The offset is that of the first token, and some exports keep white space around a sentence.
    if text[2 * start :].decode("utf-16-le", "replace").strip():
        raise source.error("This sentence overlaps the one before. Correct its offsets.", line)
    del text[2 * start :]
    text += ("\n" * (start - len(text) // 2) + sentence.lstrip()).encode("utf-16-le")


def _add_spans(
    spans: dict[object, _TiedSpan],
    layers: Sequence[_SpanLayer],
    cells: Sequence[str],
    start: int,
    end: int,
    source: Source,
    line: int,
) -> None:
    for layer in layers:
        for feature, column in layer.columns.items():
            if column >= len(cells):
                raise source.error("This row has fewer columns than the header names.", line)
            for value, tie in [] if cells[column] == "_" else _VALUE.findall(cells[column]):
                span = spans.setdefault(
                    (layer.name, tie or -line), _TiedSpan(layer, start, end, line)
                )
                span.start, span.end = min(span.start, start), max(span.end, end)
                if value not in ("*", "_") and feature:
                    span.features[feature] = _unescaped(value)
