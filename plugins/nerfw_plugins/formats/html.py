"""A page of documents with their entities highlighted. It works offline, and runs no script."""

from collections.abc import Iterable, Iterator
from html import escape

from nerfw.highlight import STYLE, to_html
from nerfw.plugin import Document, Format, Holds, Match, Options, Source

_HEAD = f"""<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>LazyAnnotations</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 15px system-ui, sans-serif; max-width: 60rem; margin: auto; padding: 0 1rem; }}
article {{ content-visibility: auto; contain-intrinsic-size: auto 12rem; padding-bottom: .8rem;
  border-bottom: 1px solid #8884; }}
h2 {{ font-size: .85rem; margin: .8rem 0 .2rem; opacity: .7; }}
h2 small {{ float: right; font-weight: normal; }}
{STYLE}</style>
"""


class Html(Format[Options]):
    """For people to read."""

    suffixes = (".html", ".htm")
    holds = Holds.SCORES | Holds.ATTRIBUTES | Holds.PREDICTED

    @classmethod
    def recognise(cls, source: Source) -> Match:
        return Match.NONE

    def render(self, documents: Iterable[Document]) -> bytes:
        return "".join(
            f"<article><h2>{escape(document.id)}{_origin(document)}</h2>"
            f"{to_html(document)}</article>\n"
            for document in documents
        ).encode()

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        yield _HEAD.encode()
        yield from rendered


def _origin(document: Document) -> str:
    by = escape(document.predicted_by or "a model")
    return f" <small>predicted by {by}</small>" if document.predicted else ""
