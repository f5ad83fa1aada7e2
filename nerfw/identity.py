"""Describes files and parts by their content, for the keys of caches and of runs."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

from nerfw.errors import InputError
from nerfw.files import input_files
from nerfw.io.cache import digest_of
from nerfw.io.code import digest_of_code
from nerfw.io.sources import Source
from nerfw.pipeline import Pipeline
from nerfw.plugin.annotators import Annotator


class Identifier:
    """It reads each file once, so it serves one run."""

    def __init__(self) -> None:
        self.file = cache(digest_of_path)
        self._code: Callable[[Any], str] = cache(digest_of_code)
        self._version = cache(lambda origin: origin and origin.version)

    def part(self, pipeline: Pipeline, slot: str) -> Any:
        """All that a part's behaviour depends on, apart from its data. It holds no path."""
        entry, part = pipeline.entry(slot), pipeline.part(slot)
        return {
            "name": entry.component.name,
            "options": self.by_content(part.options.model_dump()),
            "state_version": entry.component.state_version,
            "version": self._version(entry.origin),
            "code": self._code(entry.load()),
            "members": [
                self._code(type(member)) for member in getattr(part, "members", {}).values()
            ],
            # An annotator is never fitted, so its state names the models that it brings.
            "state": digest_of(part.state()) if isinstance(part, Annotator) else None,
        }

    def by_content(self, options: Any) -> Any:
        """The options, with a hash in place of each file or folder that they name."""
        if isinstance(options, dict):
            return {name: self.by_content(value) for name, value in options.items()}
        if isinstance(options, list | tuple):
            return list(map(self.by_content, options))
        # A pretrained network's folder is given as a string, since its name may stand there too.
        if isinstance(options, str) and options:
            with suppress(OSError):  # Too long for a name.
                options = Path(options) if Path(options, "config.json").is_file() else options
        return self.file(options) if isinstance(options, Path) else options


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
