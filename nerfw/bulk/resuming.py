"""Decides whether a run can be resumed, and sums up all that its output depends on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from nerfw.bulk.journal import Journal, open_journal
from nerfw.errors import ConfigError, InputError
from nerfw.files import Writer
from nerfw.io.sources import Source


@contextmanager
def journal_for(
    writer: Writer,
    inputs: Sequence[Path],
    inputs_digest: str,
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
        "input": inputs_digest,
        "options": sha256(repr((sorted(reading.items()), written, min_score)).encode()).hexdigest(),
    }
    with open_journal(writer, run, resume=resume) as journal:
        yield journal
