"""Plain text: a document per file, or per line."""

from itertools import count

from nerfw.io.sources import BOM
from nerfw.plugin import Document, Format, InputError, Match, Records, Source
from nerfw_plugins.formats import TextOptions

_PIECE_CHARACTERS = 100_000


class PlainText(Format[TextOptions]):
    """Notes with no annotations."""

    suffixes = (".txt", ".text")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        fits = source.suffix in cls.suffixes or source.is_pipe
        return Match.POSSIBLE if fits and not source.is_binary else Match.NONE

    def read(self, source: Source) -> Records:
        if self.options.document_per == "file":
            yield Document(source.name, source.text().removeprefix(BOM), annotated=False)
            return
        for number, line in enumerate(source.raw_lines(), 1):
            try:
                text = source.decoded(line, number).rstrip("\r\n")
                yield Document(source.numbered(number), text, annotated=False)
            except InputError as error:
                yield error

    def read_pieces(self, source: Source) -> Records:
        with source.open_text() as file:
            text = file.read(1).removeprefix(BOM)
            for number in count(1):
                more = file.read(_PIECE_CHARACTERS)
                text += more
                if not text:
                    return
                # Cut after a line if there is one, or else after a word.
                cut = (
                    (text.rfind("\n") + 1 or text.rfind(" ") + 1)
                    if len(more) == _PIECE_CHARACTERS
                    else 0
                )
                piece, text = (text[:cut], text[cut:]) if cut else (text, "")
                yield Document(source.numbered(number), source.decoded(piece), annotated=False)
