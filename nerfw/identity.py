"""Describes files and parts by their content, for the keys of caches and of runs."""

import inspect
import os
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any, cast

from nerfw.errors import InputError
from nerfw.files import input_files
from nerfw.io.cache import digest_of
from nerfw.io.sources import Source
from nerfw.pipeline import Pipeline
from nerfw.plugin.annotators import Annotator


class Identifier:
    """It reads each file once, so it serves one run."""

    def __init__(self) -> None:
        self.file, self._code = cache(digest_of_path), cache(_digest_of_code)
        self._version = cache(lambda origin: origin and origin.version)

    def part(self, pipeline: Pipeline, slot: str) -> Any:
        """All that a part's behaviour depends on, apart from its data. It holds no path."""
        entry, part = pipeline.entry(slot), pipeline.part(slot)
        options = {
            name: self.file(value) if isinstance(value, Path) else value
            for name, value in part.options.model_dump().items()
        }
        return {
            "name": entry.component.name,
            "options": options,
            "state_version": entry.component.state_version,
            "version": self._version(entry.origin),
            "code": self._code(entry.load()),
            # An annotator is never fitted, so its state names the models that it brings.
            "state": digest_of(part.state()) if isinstance(part, Annotator) else None,
        }


def digest_of_path(path: Path) -> str:
    """A hash of what a file or a folder holds, wherever it lies."""
    if Source(path).is_pipe:
        raise InputError("A pipe cannot be cached. Save it as a file, or leave out --cache.", path)
    contents = []
    for file in input_files(path):
        with file.open("rb") as opened:
            content = file_digest(opened, "sha256").digest()
        contents.append([os.fsencode(file.relative_to(path)), Source(file).suffix, content])
    return digest_of(contents)


def _digest_of_code(target: Any) -> str:
    """A plugin that is being written changes more often than its version does.

    A notebook has no module to read, but Python keeps the source of its functions.
    """
    members = [inspect.unwrap(each) for each in vars(target).values() if callable(each)]
    functions = list(filter(inspect.isfunction, members))
    wrapped = [cell.cell_contents for each in functions for cell in each.__closure__ or ()]
    sources = []
    for holder in inspect.getmodule(target), *functions, *filter(inspect.isfunction, wrapped):
        with suppress(OSError, TypeError):
            sources.append(inspect.getsource(cast(Any, holder)))
    return digest_of(sources)
