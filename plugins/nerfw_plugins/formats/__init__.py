"""Readers and writers of documents."""

import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from nerfw.plugin import Component, Options, hookimpl


class TextOptions(Options):
    """The options of `text`."""

    document_per: Literal["file", "line"] = "file"
    """What one document is."""


class TagOptions(Options):
    """For a format with a tag for each token."""

    tag_names: str | None = None
    """What numbered tags or labels stand for: `O,B-Drug,I-Drug` from 0, or `7=Drug,8=Problem`."""


class RecordOptions(TagOptions):
    """For a format with a record for each document."""

    id_column: str | None = None
    """The column or field with the id. By default one with a usual name, else the row's number."""
    text_column: str | None = None
    """The column or field with the text. By default the one with a usual name."""
    entities_column: str | None = None
    """The column or field with a list of entities or of tags. By default one with a usual name."""
    offsets: Literal["code-points", "utf-16"] | None = "code-points"
    """What offsets count, where the entities' own text does not tell."""


class DoccanoOptions(RecordOptions):
    """The options of `doccano`."""

    offsets: Literal["code-points", "utf-16"] | None = None
    """What offsets count. By default utf-16 is written, and what fits the words is read."""


class LabelStudioOptions(RecordOptions):
    """The options of `label-studio`."""

    labels_name: str = "label"
    """The name of the project's Labels tag, which written predictions must match."""
    text_name: str = "text"
    """The name of the project's Text tag."""


class ExcelOptions(RecordOptions):
    """The options of `excel`."""

    sheet: str | None = None
    """The sheet's name. By default the only one that has a column of text."""


class WebAnnoOptions(Options):
    """The options of `webanno`."""

    layer: str | None = None
    """The span layer to read, such as `NamedEntity`. By default all but those of grammar."""
    label_feature: str | None = None
    """The feature with the label. By default `value`, or else the layer's first."""


class OmopOptions(Options):
    """The options of `omop`."""

    concepts: Path | None = None
    """A table with `code` and `concept_id`, or OMOP's CONCEPT or SOURCE_TO_CONCEPT_MAP."""
    min_concept_score: float = Field(0.5, ge=0, le=1)
    """A code that scores less gets the concept id 0, and stays in `term_modifiers`."""
    first_id: int = Field(1, ge=0)
    """The first `note_nlp_id`."""
    date: datetime.date | None = None
    """`nlp_date`. By default today."""


class DelimitedOptions(RecordOptions):
    """The options of `csv` and `tsv`."""

    delimiter: str | None = Field(None, pattern=r'^[^"\r\n]$')
    """The character between cells. By default a comma, semicolon, tab or bar is recognised."""
    quotes: bool | None = None
    """Whether quotes enclose cells, or are text. By default they enclose, unless in doubt."""


class ConllOptions(TagOptions):
    """The options of `conll`."""

    columns: str | None = None
    """The columns in order, such as `token,pos,_,tag`. By default, they are recognised."""
    tags: Literal["iob2", "iob1", "io", "bioes", "bilou"] = "iob2"
    """The tags to write. All of them are read."""
    marker: Literal["newdoc", "docstart", "none"] = "newdoc"
    """What to write before each document. Only `newdoc` keeps its id and marks predictions."""


def _format(name: str, summary: str, target: str, options: type[Options] = Options) -> Component:
    return Component(name, summary, f"{__name__}.{target}", options)


@hookimpl
def nerfw_formats() -> list[Component]:
    rows = "notes in, a row per entity out"
    return [
        _format("jsonl", "JSON Lines, the native format", "jsonl:JsonLines", RecordOptions),
        _format("html", "A page with highlighted entities (write only)", "html:Html"),
        _format("text", "Plain text (read only)", "text:PlainText", TextOptions),
        _format("conll", "A token and its tag per line", "conll:Conll", ConllOptions),
        _format("brat", "brat standoff: .txt and .ann files", "brat:Brat"),
        _format("pubtator", "PubTator titles, abstracts and mentions", "pubtator:PubTator"),
        _format("conllu", "CoNLL-U treebanks (read only)", "conllu:Conllu"),
        _format("i2b2", "i2b2 2010: .txt and .con files", "i2b2:I2b2"),
        _format("semeval", "SemEval-2014 and ShARe: .txt and .pipe files", "semeval:SemEval"),
        _format("bioc", "BioC XML", "bioc:BioC"),
        _format("bioc-json", "BioC JSON (read only)", "bioc_json:BioCJson"),
        _format(
            "webanno",
            "WebAnno TSV 3, from INCEpTION (read only)",
            "webanno:WebAnno",
            WebAnnoOptions,
        ),
        _format(
            "spacy-json",
            "spaCy's pairs of a text and its entities (read only)",
            "spacy_json:SpacyJson",
            RecordOptions,
        ),
        _format("doccano", "doccano's JSON Lines", "doccano:Doccano", DoccanoOptions),
        _format(
            "label-studio", "Label Studio's JSON", "label_studio:LabelStudio", LabelStudioOptions
        ),
        _format("prodigy", "Prodigy's JSON Lines", "prodigy:Prodigy", RecordOptions),
        _format("dataturks", "DataTurks' JSON (read only)", "dataturks:DataTurks", RecordOptions),
        _format("csv", f"CSV: {rows}", "delimited:Csv", DelimitedOptions),
        _format("tsv", f"TSV: {rows}", "delimited:Tsv", DelimitedOptions),
        _format("excel", "Excel workbooks (read only)", "excel:Excel", ExcelOptions),
        _format(
            "omop", "OMOP's NOTE_NLP, as CSV or Parquet (write only)", "omop:Omop", OmopOptions
        ),
        Component(
            "parquet",
            f"Parquet: {rows}",
            f"{__name__}.parquet:Parquet",
            RecordOptions,
            requires=("pyarrow",),
            extra="parquet",
        ),
    ]
