"""Finds the files of an input, and their format."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nerfw.errors import InputError
from nerfw.io.atomic import UNFINISHED
from nerfw.io.sources import NOT_A_FORMAT, STANDARD_STREAM, Source, split_name
from nerfw.plugin.formats import FolderFormat, Format, Match
from nerfw.progress import log
from nerfw.registry import Registry

Formats = dict[str, type[Format[Any]]]

_NATIVE = "jsonl"
_SAMPLES_PER_SUFFIX = 20


def input_files(path: Path, _above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The path itself, or all files below a folder, in order, without hidden ones and models."""
    if not path.is_dir():
        yield path
        return
    if path.resolve() in _above:  # A link that leads back.
        return
    names = sorted((entry.name, entry.is_dir()) for entry in os.scandir(path))
    if (UNFINISHED, False) in names:
        raise InputError("The run that wrote this folder did not finish. Run it again.", path)
    for name, is_folder in names:
        if name.startswith((".", "__MACOSX")):
            continue
        if is_folder:
            from nerfw.folder import is_model  # It imports NumPy, which reading seldom needs.

            if not is_model(path / name):
                yield from input_files(path / name, (*_above, path.resolve()))
        else:
            yield path / name


def format_classes(registry: Registry) -> Formats:
    classes = {}
    for entry in registry.entries("format"):
        try:
            classes[entry.component.name] = entry.component.load()
        except Exception as error:  # Someone else's code must not stop the rest.
            if not entry.missing_modules():
                log.warning("The %s is broken and was skipped: %s", entry.title, error)
    return classes


def format_of_file(source: Source, formats: Formats) -> str:
    names = _best_matches(source, formats)
    if not names and (source.is_binary or source.head.lstrip().startswith("<")):
        raise source.error(f"{NOT_A_FORMAT}. It reads {_readable(formats)}.")
    return _only(names, str(source), formats)


def _readable(formats: Formats) -> str:
    return ", ".join(name for name, format in formats.items() if format.read is not Format.read)


def format_of_folder(folder: Path, sources: Iterable[Source], formats: Formats) -> str:
    suffixes = {suffix for format in formats.values() for suffix in format.suffixes}
    seen: Counter[str] = Counter()
    found: dict[str, set[str]] = {}
    for source in sources:
        seen[source.suffix] += 1
        if source.suffix in suffixes and seen[source.suffix] <= _SAMPLES_PER_SUFFIX:
            with suppress(InputError, OSError):  # Reading it will tell what is wrong.
                for name in _best_matches(source, formats) if source.head else []:
                    found.setdefault(name, set()).add(source.suffix)
    # The texts of a standoff corpus are no second format, even those that lack annotations.
    kinds = set().union(*found.values())
    standoff = [name for name in found if issubclass(formats[name], FolderFormat)]
    whole = [name for name in standoff if kinds <= set(formats[name].suffixes)]
    if not found:  # Files may all be empty.
        whole = [name for suffix in seen for name in _best_for_suffix(suffix, formats)][:1]
    return _only(whole or list(found), str(folder), formats)


def _best_for_suffix(suffix: str, formats: Formats) -> list[str]:
    return [name for name, format in formats.items() if format.suffixes[:1] == (suffix,)]


def format_of_output(path: Path, registry: Registry) -> str:
    if path == STANDARD_STREAM:  # No format need be imported to tell.
        return _NATIVE
    suffix, formats = split_name(path.name)[1], format_classes(registry)
    names = _best_for_suffix(suffix, formats)
    is_native = _NATIVE in formats and suffix in formats[_NATIVE].suffixes
    if suffix and not (names or is_native):
        log.warning("No format has the suffix %s, so this will be %s. See --to.", suffix, _NATIVE)
    return names[0] if len(names) == 1 and not is_native else _NATIVE


def _match(source: Source, name: str, formats: Formats) -> Match:
    try:
        return formats[name].recognise(source)
    except (InputError, OSError):  # The file's fault, not the format's.
        raise
    except Exception as error:  # Its message could quote a note.
        cause = type(error).__name__
        log.warning("The format %r failed on %s and was skipped: %s", name, source, cause)
        return Match.NONE


def _best_matches(source: Source, formats: Formats) -> list[str]:
    matches = {name: _match(source, name, formats) for name in formats}
    best = max([Match.POSSIBLE, *matches.values()])
    return [name for name, match in matches.items() if match == best]


def _only(names: list[str], place: str, formats: Formats) -> str:
    if len(names) == 1:
        return names[0]
    if names:
        raise InputError(f"This may be {' or '.join(names)}. Choose with --format.", place)
    raise InputError(
        f"{NOT_A_FORMAT}, unless it is one of these under another name: {_readable(formats)}. "
        "If so, name it with --format.",
        place,
    )
