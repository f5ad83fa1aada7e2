"""Decides whether a run can be resumed, and sums up all that its output depends on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from nerfw.bulk.journal import Journal, open_journal
from nerfw.errors import ConfigError, InputError
from nerfw.files import Writer, input_files
from nerfw.io.sources import Source


@contextmanager
def journal_for(
    writer: Writer,
    inputs: Sequence[Path],
    fingerprint: str,
    reading: Mapping[str, Any],
    min_score: float,
    *,
    resume: bool,
) -> Iterator[Journal | None]:
    """A journal, unless the run reads or writes a pipe, which cannot be gone through twice."""
    if any(Source(path).is_pipe for path in [writer.path, *inputs]):
        if resume:
            raise ConfigError("--resume works on files, not pipes. Name the input, and use -o.")
        yield None
        return
    if any(writer.path.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise InputError("The output would become input. Choose another folder.", writer.path)
    written = type(writer.format).__name__, writer.format.options, writer.format.skip_unwritable
    run = {
        "model": fingerprint,
        "input": _content_digest(inputs),
        "options": sha256(repr((sorted(reading.items()), written, min_score)).encode()).hexdigest(),
    }
    with open_journal(writer, run, resume=resume) as journal:
        yield journal


def _content_digest(paths: Iterable[Path]) -> str:
    """Names count, as ids come from them. Times don't, so that a run can move with its files."""
    digest = sha256()
    for path in paths:
        for each in input_files(path):
            digest.update(bytes(each.relative_to(path) if each != path else Path(path.name)))
            try:
                with each.open("rb") as file:
                    digest.update(file_digest(file, "sha256").digest())
            except OSError:  # Reading reports it.
                digest.update(b"unreadable")
    return digest.hexdigest()
