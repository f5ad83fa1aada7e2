"""One self-contained HTML page of tables, charts and errors in context. It works offline."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from nerfw import highlight
from nerfw.data import Document, Entity, PathName
from nerfw.errors import ConfigError
from nerfw.evaluation.analysis import Analysis
from nerfw.evaluation.charts import Chart
from nerfw.evaluation.errors import CAUSES, Error
from nerfw.evaluation.tables import Table
from nerfw.io.atomic import atomic_file
from nerfw.plugin.scorers import overlaps

_CONTEXT = 55


def check_report_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ConfigError(f"{path}: A report is one HTML file. Give a name that ends in .html.")


def write_report(path: PathName, title: str, sections: Sequence[Table | Chart | Analysis]) -> None:
    """Tables and charts come first, in order, and then the analysis, if there is one."""
    check_report_path(Path(path))
    analyses = [section for section in sections if isinstance(section, Analysis)]
    if len(analyses) > 1:
        raise ValueError("A report holds one analysis at most.")
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").generate(
        title=title,
        results=[section for section in sections if not isinstance(section, Analysis)],
        analysis=analyses[0] if analyses else None,
        style=highlight.STYLE,
        causes=CAUSES,
        in_context=_in_context,
    )
    with atomic_file(Path(path)) as file:
        file.writelines(piece.encode(errors="replace") for piece in page)


def _in_context(errors: Sequence[Error]) -> Iterator[tuple[Error, list[str]]]:
    """Each error with two excerpts: all that the gold has there, and all that was predicted."""
    for _, group in groupby(errors, lambda error: id(error.document)):
        some = list(group)
        places = [Entity("", sum((each.fragments for each in e.entities), ())) for e in some]
        excerpts: list[list[str]] = [[] for _ in some]
        for document in (some[0].document, some[0].tagged):
            near: list[list[Entity]] = [[] for _ in some]
            for number, other in overlaps(places, document.entities):
                near[number].append(document.entities[other])
            for error, entities, own in zip(some, near, excerpts, strict=True):
                own.append(highlight.to_html(_excerpt(error, entities)))
        yield from zip(some, excerpts, strict=True)


def _excerpt(error: Error, entities: Sequence[Entity]) -> Document:
    text = error.document.text
    first = min(entity.start for entity in error.entities)
    last = max(entity.end for entity in error.entities)
    start, end = max(first - _CONTEXT, 0), min(last + _CONTEXT, len(text))
    # Cut between words where there are any.
    start = max(start, text.find(" ", start, first) + 1) if start else 0
    end = space if end < len(text) and (space := text.rfind(" ", last, end)) >= 0 else end
    before, after = "… " if start else "", " …" if end < len(text) else ""
    shift = len(before) - start
    clipped = [
        Entity(
            entity.label,
            tuple(
                (max(a, start) + shift, min(b, end) + shift)
                for a, b in entity.fragments
                if a < end and start < b
            ),
            entity.score,
        )
        for entity in entities
    ]
    return Document(error.document.id, before + text[start:end] + after, clipped)
