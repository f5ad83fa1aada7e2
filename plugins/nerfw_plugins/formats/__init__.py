"""Readers and writers of documents."""

from typing import Literal

from pydantic import Field

from nerfw.plugin import Component, Options, hookimpl


class TextOptions(Options):
    document_per: Literal["file", "line"] = "file"
    """What one document is."""


class RecordOptions(Options):
    id_column: str | None = None
    """The column or field with the id. By default one with a usual name, else the row's number."""
    text_column: str | None = None
    """The column or field with the text. By default the one with a usual name."""


class JsonOptions(RecordOptions):
    offsets: Literal["code-points", "utf-16"] | None = "code-points"
    """What offsets count, where the entities' own text does not tell."""


class DoccanoOptions(JsonOptions):
    offsets: Literal["code-points", "utf-16"] | None = None
    """What offsets count. By default utf-16 is written, and what fits the words is read."""


class LabelStudioOptions(JsonOptions):
    annotator: str | None = None
    """Read only the annotations of the person with this id or e-mail address."""
    labels_name: str = "label"
    """The name of the project's Labels tag, which written predictions must match."""
    text_name: str = "text"
    """The name of the project's Text tag."""


class TableOptions(RecordOptions):
    columns: str | None = None
    """The metadata to write into each entity's row, separated by commas. By default all."""


class DelimitedOptions(TableOptions):
    delimiter: str | None = Field(None, pattern=r'^[^"\r\n]$')
    """The character between cells. By default a comma, semicolon, tab or bar is recognised."""
    quotes: bool = True
    """Whether a cell in quotes may hold delimiters and line breaks. If not, quotes are text."""


class ConllOptions(Options):
    columns: str | None = None
    """The columns in order, such as `token,pos,_,tag`. By default, they are recognised."""
    tags: Literal["iob2", "iob1", "io", "bioes", "bilou"] = "iob2"
    """The tags to write. All of them are read."""
    marker: Literal["newdoc", "docstart", "none"] = "newdoc"
    """What to write before each document. Only `newdoc` keeps its id."""


def _format(name: str, summary: str, target: str, options: type[Options] = Options) -> Component:
    return Component(name, summary, f"{__name__}.{target}", options)


@hookimpl
def nerfw_formats() -> list[Component]:
    rows = "notes in, a row per entity out"
    return [
        _format("jsonl", "JSON Lines, the native format", "jsonl:JsonLines", JsonOptions),
        _format("html", "A page with highlighted entities (write only)", "html:Html"),
        _format("text", "Plain text (read only)", "text:Text", TextOptions),
        _format("conll", "A token and its tag per line", "conll:Conll", ConllOptions),
        _format("brat", "brat standoff: .txt and .ann files", "brat:Brat"),
        _format("pubtator", "PubTator titles, abstracts and mentions", "pubtator:PubTator"),
        _format("conllu", "CoNLL-U treebanks (read only)", "conllu:Conllu"),
        _format("i2b2", "i2b2 2010: .txt and .con files", "i2b2:I2b2"),
        _format("semeval", "SemEval-2014 and ShARe: .txt and .pipe files", "semeval:SemEval"),
        _format("bioc", "BioC XML", "bioc:BioC"),
        _format("doccano", "doccano's JSON Lines", "doccano:Doccano", DoccanoOptions),
        _format(
            "label-studio", "Label Studio's JSON", "label_studio:LabelStudio", LabelStudioOptions
        ),
        _format("prodigy", "Prodigy's JSON Lines (read only)", "prodigy:Prodigy", JsonOptions),
        _format("csv", f"CSV: {rows}", "delimited:Csv", DelimitedOptions),
        _format("tsv", f"TSV: {rows}", "delimited:Tsv", DelimitedOptions),
        Component(
            "parquet",
            f"Parquet: {rows}",
            f"{__name__}.parquet:Parquet",
            TableOptions,
            requires=("pyarrow",),
            extra="parquet",
        ),
    ]
