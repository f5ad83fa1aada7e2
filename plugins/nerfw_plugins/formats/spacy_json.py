"""spaCy's training pairs, `["text", {"entities": [[0, 4, "Label"]]}]`, alone or in a list."""

import re
from collections.abc import Iterator
from typing import Any

from nerfw.plugin import Format, InputError, Match, Records, Source
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.json_input import whole
from nerfw_plugins.formats.json_records import TEXT_PAIR
from nerfw_plugins.formats.records import RecordReader
from nerfw_plugins.formats.spans import parse


class SpacyJson(Format[RecordOptions]):
    """The NER Annotator for spaCy keeps the list under `annotations`."""

    suffixes = (".json", ".jsonl")
    has_copies = True

    @classmethod
    def recognise(cls, source: Source) -> Match:
        fits = source.head.lstrip().startswith(("[", "{")) and re.search(TEXT_PAIR, source.head)
        return Match.CERTAIN if fits else Match.NONE

    def read(self, source: Source) -> Records:
        reader = RecordReader(source, self.options)
        for number, pair in enumerate(_pairs(whole(source)), 1):
            try:
                text, fields = parse(pair, tuple[str, dict[str, Any]], "annotations")
                yield reader.document({**fields, "text": text}, number, None)
            except InputError as error:
                yield source.error(f"Text {number}: {error.problem}")


def _pairs(values: list[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, dict) and "annotations" in value:
            yield from _pairs([value["annotations"]])
        elif isinstance(value, list) and not (value and isinstance(value[0], str)):
            yield from _pairs(value)
        elif value is not None:  # The annotator writes null for a text that was skipped.
            yield value
