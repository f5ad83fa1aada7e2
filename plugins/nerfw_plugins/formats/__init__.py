"""Readers and writers of documents."""

from typing import Literal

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
    offsets: Literal["code-points", "utf-16", "utf-8"] = "code-points"
    """What offsets count, where the entities' own text does not tell."""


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
    return [
        _format("jsonl", "JSON Lines, the native format", "jsonl:JsonLines", JsonOptions),
        _format("html", "A page with highlighted entities (write only)", "html:Html"),
        _format("text", "Plain text (read only)", "text:Text", TextOptions),
        _format("conll", "A token and its tag per line", "conll:Conll", ConllOptions),
        _format("brat", "brat standoff: .txt and .ann files", "brat:Brat"),
        _format("pubtator", "PubTator titles, abstracts and mentions", "pubtator:PubTator"),
    ]
