"""The quick look of `tag --only-new` at its inputs: which notes are there, and which are new."""

import re
import time
from collections import Counter
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG

from nerfw.bulk.inputs import common_folder, file_digest, read_inputs
from nerfw.bulk.run import TaggingRun
from nerfw.bulk.seen import ID_BYTES, Seen, id_key, note_key
from nerfw.data import Document
from nerfw.errors import InputError
from nerfw.files import input_files
from nerfw.files.reading import is_data
from nerfw.io.sources import STANDARD_STREAM, Source

_NUMBERED = re.compile(r"(.+):(\d+)", re.ASCII)
_SETTLED_NS = 2 * 10**9
"""A file that is younger could change again without its times showing it."""


class Survey:
    """Reads the inputs once. A file whose size and times are as they were is not opened."""

    def __init__(self, run: TaggingRun, seen: Seen, on_error: Callable[[InputError], None]) -> None:
        self.keys: list[bytes] = []
        """The key of every note in the inputs, in order."""
        self.files: dict[bytes, tuple[int, int]] = {}
        """As in `Seen`, for the files that were read without an error."""
        self._run, self._seen, self._on_error = run, seen, on_error
        self._root = common_folder(run.inputs)
        tables = map(file_digest, run.tables)
        # What else decides a file's notes: the folder that their ids start from, and metadata.
        self._context = repr([self._root or run.inputs[0].absolute(), *tables]).encode()
        self._file: bytes | None = None
        self._first_of_file = 0

    def new_notes(self, rendered: Container[bytes]) -> Iterator[tuple[bytes, Document]]:
        """Each note whose key is not among `rendered`, with that key."""
        inputs, root, prefix = self._run.inputs, self._root, ""
        if not (root or inputs[0].is_dir() or inputs[0].suffix.lower() == ".zip"):
            # With a root, a row with no id is named `file:7`, which tells it from one with id 7.
            root, prefix = inputs[0].parent, f"{Source(inputs[0]).name}:"
        options = self._run.stream_options | {"root": root, "skip": self._skip}
        numbering = _Numbering(self._seen)
        for document in read_inputs(inputs, options, self._fail, wanted=_has_content):
            if document.id == "stdin" and STANDARD_STREAM in inputs:  # Plain text, or nothing.
                if document.text:
                    raise InputError("--only-new needs ids, which piped text lacks. Name a file.")
                continue
            self.keys.append(key := note_key(document))
            numbered = _NUMBERED.fullmatch(document.id)
            if numbered:
                numbering.add(numbered[1], int(numbered[2]), key)
            if key in rendered:
                continue
            if numbered and prefix == f"{numbered[1]}:":
                document = document.with_fields(id=numbered[2])
            yield key, document
        self._end_file()
        numbering.check()

    def _skip(self, source: Source) -> bool:
        """It is asked before each file, and so learns which notes are whose."""
        self._end_file()
        signature = _signature(source.path)
        self._file = signature and sha256(self._context + signature).digest()[:16]
        if bounds := self._seen.files.get(self._file or b""):
            self.keys += self._seen.keys[slice(*bounds)]
        return bounds is not None

    def _fail(self, error: InputError) -> None:
        self._file = None  # So it is read, and reported, on each run until it is mended.
        self._on_error(error)

    def _end_file(self) -> None:
        if self._file:
            self.files[self._file] = self._first_of_file, len(self.keys)
        self._file, self._first_of_file = None, len(self.keys)


class _Numbering:
    """Rows with no ids are known by their numbers, which hold only while a file is appended to."""

    def __init__(self, seen: Seen) -> None:
        self._seen = seen
        self._last: dict[str, int] = {}
        self._same: Counter[str] = Counter()
        self._changed: Counter[str] = Counter()

    @cached_property
    def _earlier(self) -> dict[bytes, bytes]:
        return {key[:ID_BYTES]: key for key in self._seen.keys}

    def add(self, file: str, number: int, key: bytes) -> None:
        self._last[file] = max(number, self._last.get(file, 0))
        if earlier := self._earlier.get(key[:ID_BYTES]):
            (self._same if earlier == key else self._changed)[file] += 1

    def check(self) -> None:
        for file, changed in self._changed.items():
            is_shorter = id_key(f"{file}:{self._last[file] + 1}") in self._earlier
            if is_shorter or changed > self._same[file]:
                raise InputError(
                    f"The notes of {file!r} have no ids, and other notes had their row numbers "
                    "before, whose entities would be lost. Give each new file a name of its own, "
                    "or name the ids with --id-column and a new output."
                )


def _signature(file: Path) -> bytes | None:
    try:
        status = file.stat()
    except OSError:
        return None
    age = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)
    if 0 <= age < _SETTLED_NS or not S_ISREG(status.st_mode):
        return None
    facts = str(file.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return repr(facts).encode()


def _has_content(path: Path) -> bool:
    """An empty inbox has no format to recognise."""
    if Source(path).is_pipe:
        return True
    if not path.is_dir():
        return bool(path.stat().st_size)
    files = (file for file in input_files(path) if is_data(Source(file)))
    return any(not file.exists() or file.stat().st_size for file in files)
