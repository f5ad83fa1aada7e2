"""Tags files of any size as a stream, and accounts for every record."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from nerfw import folder
from nerfw.bulk.execution import open_executor, portable
from nerfw.bulk.groups import GroupTagger, Tagged, tag_groups
from nerfw.bulk.inputs import Snapshot, check_inputs, read_inputs
from nerfw.bulk.resuming import journal_for
from nerfw.data import BATCH_CHARACTERS, Document, PathName, in_groups
from nerfw.errors import InputError
from nerfw.files import Writer
from nerfw.plugin.formats import Piece
from nerfw.progress import log, progress
from nerfw.registry import Registry

_GROUPS_WORTH_WORKERS = 3
_CLUSTER_GROUP = 4 * BATCH_CHARACTERS  # A scheduler spends milliseconds on each task.


@dataclass
class Summary:
    """What became of the records. Tagged and empty ones are in the output, failed ones are not."""

    tagged: int = 0
    empty: int = 0
    failed: int = 0

    @property
    def records(self) -> int:
        return self.tagged + self.empty + self.failed

    def __str__(self) -> str:
        return (
            f"{self.records} in = {self.tagged} tagged + {self.empty} empty + {self.failed} failed"
        )


def tag_files(
    model: PathName,
    inputs: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    reading: Mapping[str, Any] | None = None,
    writing: Mapping[str, Any] | None = None,
    min_score: float = 0.0,
    resume: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: str | None = None,
    registry: Registry | None = None,
) -> Summary:
    """Tag files, folders or `-` (standard input) with a saved model, in order.

    `reading` and `writing` are options of `nerfw.read` and `nerfw.write`. With no `output`, the
    result goes to standard output. Each bad record is logged and counted, and the rest go on.
    """
    model, reading, writing = Path(model), reading or {}, writing or {}
    paths = list(map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs))
    fingerprint = folder.fingerprint(model)
    read = [*paths, Path(reading["meta_table"])] if reading.get("meta_table") else paths
    writer = Writer(output, inputs=[*read, model], registry=registry, **writing)
    check_inputs(read, writer.path)
    tally = _Tally()
    snapshot = Snapshot()
    inputs_digest = snapshot.add_inputs(read)

    def checked_documents() -> Iterator[Document]:
        options = {"annotations": False, "registry": registry, **reading}
        yield from read_inputs(paths, options, tally.fail)
        snapshot.check()

    with ExitStack() as stack:
        journal = stack.enter_context(
            journal_for(writer, read, inputs_digest, fingerprint, reading, min_score, resume=resume)
        )
        done = sum(map(tally.add, journal.replay())) if journal else 0
        if done:
            log.info("Resuming after %s documents.", f"{done:,}")
        documents = islice(checked_documents(), done, None)
        groups = in_groups(documents, _CLUSTER_GROUP if scheduler else BATCH_CHARACTERS)
        first = list(islice(groups, _GROUPS_WORTH_WORKERS))
        alone = len(first) < _GROUPS_WORTH_WORKERS and not (scheduler or executor)
        work = GroupTagger(
            path=model.resolve(),
            fingerprint=fingerprint,
            files=folder.read_files(model) if scheduler else None,
            format=writer.format,
            min_score=min_score,
            jobs=jobs if alone else 1,
            registry=portable(registry),
        )
        if not scheduler:
            _ = work.model  # Workers that fork share it, and its faults show before any work.
        workers = stack.enter_context(
            open_executor(
                work,
                jobs=1 if alone else jobs,
                scheduler=scheduler,
                executor=executor,
                registry=registry,
            )
        )
        results = tally.watch(tag_groups(workers, chain(first, groups)))
        if journal:
            for group in results:
                journal.append(group)
            if writer.appendable and not tally.left_out:
                journal.become(writer.path)
                return tally.summary
            results = journal.replay()
        writer.save(_pieces(results))
    return tally.summary


class _Tally:
    def __init__(self) -> None:
        self.summary = Summary()
        self.left_out = 0

    def fail(self, problem: object) -> None:
        log.error("%s", problem)
        self.summary.failed += 1

    def add(self, group: Tagged) -> int:
        """Count a group, and give its number of documents."""
        self.summary.tagged += group.tagged
        self.summary.empty += group.empty
        self.left_out += group.piece.left_out
        for problem in group.problems:
            self.fail(problem)
        return group.tagged + group.empty + len(group.problems)

    def watch(self, groups: Iterable[Tagged]) -> Iterator[Tagged]:
        with progress("Documents tagged") as advance:
            advance(self.summary.tagged + self.summary.empty)
            for group in groups:
                advance(self.add(group))
                yield group
        if self.summary.failed == self.summary.records > 0:
            raise InputError(f"Every record failed, so nothing was written: {self.summary}.")


def _pieces(groups: Iterable[Tagged]) -> Iterator[Piece]:
    return (group.piece for group in groups if group.tagged or group.empty)
