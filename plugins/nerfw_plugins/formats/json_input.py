"""Finds the objects in a JSON file, without holding more than one of them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from nerfw.io.sources import BOM, MAX_DEPTH, MAX_LINE, TOO_DEEP, TOO_LARGE
from nerfw.plugin import InputError, Source

_CHUNK = 1 << 20
_NOT_BY_LINES = re.compile(r"\s*(?:\[\s*(?:{|\]|$)|{[ \t]*[\r\n])")
# Up to the next brace that is outside any string.
_TO_BRACE = re.compile(r'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+[{}]', re.DOTALL)
_BETWEEN = f"{BOM}[], \t\r\n"
_decoder = msgspec.json.Decoder(dict[str, Any])


def objects(source: Source) -> Iterator[tuple[int, str]]:
    """Each object's first line and its text. They stand one per line, or indented, or in a list."""
    if _NOT_BY_LINES.match(source.head):
        return _by_braces(source)
    lines = enumerate(source.raw_lines(), 1)
    return ((number, line.removeprefix(BOM)) for number, line in lines if line.strip())


def _by_braces(source: Source) -> Iterator[tuple[int, str]]:
    text, scanned, depth, line = "", 0, 0, 1
    with source.open_text() as file:
        while more := file.read(max(_CHUNK, len(text) // 4)):
            text, start = text + more, 0
            while found := _TO_BRACE.match(text, scanned):
                scanned = found.end()
                depth += 1 if text[scanned - 1] == "{" else -1
                if depth > MAX_DEPTH:
                    raise source.error(TOO_DEEP, line)
                if depth <= 0:
                    record = text[start:scanned].lstrip(_BETWEEN)
                    line += text.count("\n", start, scanned)
                    yield line - record.count("\n"), record
                    start, depth = scanned, 0
            text, scanned = text[start:], scanned - start
            if len(text) > MAX_LINE:
                raise source.error(TOO_LARGE, line)
    if text.strip(_BETWEEN) or (source.head.lstrip().startswith("[") and "]" not in text):
        raise source.error("The JSON breaks off after this line. Export it again.", line)


def whole(source: Source) -> list[Any]:
    """The file's one value, or that of each line, for formats that nest all their documents."""
    text = source.text(MAX_LINE).removeprefix(BOM)
    try:
        with suppress(msgspec.DecodeError):
            return [msgspec.json.decode(text)]
        return msgspec.json.Decoder().decode_lines(text)
    except msgspec.DecodeError as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise source.error(f"This is not valid JSON: {reason}. Correct it.") from None
    except RecursionError:
        raise source.error(TOO_DEEP) from None


def decode(text: str) -> dict[str, Any]:
    try:
        record = _decode(text)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    level: list[Any] = [record]
    for _ in range(MAX_DEPTH):
        level = [
            value
            for parent in level
            for value in (parent.values() if type(parent) is dict else parent)
            if type(value) is dict or type(value) is list
        ]
        if not level:
            return record
    raise InputError(TOO_DEEP)


def _decode(text: str) -> dict[str, Any]:
    try:
        return _decoder.decode(text)
    except msgspec.DecodeError as error:
        if "NaN" in text:  # Python writes a missing cell so, though JSON has no such value.
            with suppress(ValueError):
                return _decoder.decode(json.dumps(json.loads(text, parse_constant=lambda _: None)))
        reason = str(error).removeprefix("JSON is malformed: ")
        raise InputError(f"This is not a valid JSON object: {reason}. Correct it.") from None
