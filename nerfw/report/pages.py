"""Self-contained HTML pages, which work offline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec.structs import replace

from nerfw import highlight
from nerfw.data import Document, Entity
from nerfw.errors import ConfigError
from nerfw.io.atomic import atomic_file

_CONTEXT = 55


def check_page_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ConfigError(f"{path}: A report is one HTML file. Give a name that ends in .html.")


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill one of `templates/`. It gets `style`, the CSS of highlighted text."""
    check_page_path(path)
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).generate(style=highlight.STYLE, **values)
    with atomic_file(path) as file:
        file.writelines(piece.encode(errors="replace") for piece in page)


def excerpt(text: str, first: int, last: int, entities: Sequence[Entity]) -> str:
    """HTML of `text[first:last]` and some context, with the entities marked as far as they fit."""
    start, end = max(first - _CONTEXT, 0), min(last + _CONTEXT, len(text))
    # Cut between words where there are any.
    start = max(start, text.find(" ", start, first) + 1) if start else 0
    end = space if end < len(text) and (space := text.rfind(" ", last, end)) >= 0 else end
    before, after = "… " if start else "", " …" if end < len(text) else ""
    shift = len(before) - start
    clipped = []
    for entity in entities:
        fragments = tuple(
            (max(low, start) + shift, min(high, end) + shift)
            for low, high in entity.fragments
            if low < end and start < high
        )
        clipped.append(replace(entity, fragments=fragments, text=""))
    return highlight.to_html(Document("", before + text[start:end] + after, clipped))
