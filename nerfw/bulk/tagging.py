"""Tags files of any size as a stream, and accounts for every record."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from nerfw import folder
from nerfw.bulk.groups import Tagged, Tagging
from nerfw.bulk.inputs import Snapshot, check_inputs, read_inputs
from nerfw.bulk.journal import open_journal
from nerfw.bulk.run import TaggingRun
from nerfw.bulk.summary import RecordTally, TaggingSummary
from nerfw.bulk.updating import tag_only_new
from nerfw.data import Document, PathName, one_or_many
from nerfw.errors import ConfigError, InputError
from nerfw.files import Writer
from nerfw.io.sources import Source
from nerfw.progress import log
from nerfw.registry import Registry

_MOST_FAILURES_AT_FIRST = 100


def tag_files(
    model: PathName,
    inputs: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    reading: Mapping[str, Any] | None = None,
    writing: Mapping[str, Any] | None = None,
    min_score: float = 0.0,
    keep_entities: bool = False,
    corrections: PathName | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    only_new: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: str | None = None,
    registry: Registry | None = None,
) -> TaggingSummary:
    """Tag files, folders or `-` (standard input) with a saved model, in order.

    `reading` and `writing` are options of `nerfw.read` and `nerfw.write`. Only the metadata that
    `writing` names in `columns` is written. With no `output`, the result goes to standard output.
    Each bad record is logged and counted, and the rest go on.
    `keep_entities` runs only the stages, on the entities that the inputs have. `corrections` and
    `settings` are those of `Model.adjusted`. `only_new` adds new and changed notes to the output
    of earlier such runs.
    """
    model, reading, writing = Path(model), reading or {}, writing or {}
    paths = list(map(Path, one_or_many(inputs)))
    fingerprint = folder.fingerprint(model)
    read = [*paths, Path(reading["meta_table"])] if reading.get("meta_table") else paths
    kept = [*read, model, *([Path(corrections)] if corrections else [])]
    writer = Writer(output, inputs=kept, registry=registry, **{"columns": "", **writing})
    check_inputs(read, writer.path)
    if corrections:
        from nerfw.terms.corrections import correction_settings

        labels = folder.read_manifest(model).labels
        settings = {**(settings or {}), **correction_settings(Path(corrections), labels)}
    tagging = Tagging(min_score, keep_entities, settings or None)
    run = TaggingRun(
        model, fingerprint, paths, reading, writer, tagging, jobs, scheduler, executor, registry
    )
    # A pipe cannot be gone through twice.
    resumable = not any(Source(path).is_pipe for path in [writer.path, *read])
    if only_new and Source(writer.path).is_pipe:
        raise ConfigError("--only-new adds to a file. Name it with -o.")
    if resume and not resumable:
        raise ConfigError("--resume works on files, not pipes. Name the input, and use -o.")
    if (resumable or only_new) and any(
        writer.path.resolve().is_relative_to(path.resolve()) for path in read
    ):
        raise InputError("The output would become input. Choose another folder.", writer.path)
    if only_new:
        return tag_only_new(run)
    return _tag_all(run, resumable=resumable, resume=resume)


def _tag_all(run: TaggingRun, *, resumable: bool, resume: bool) -> TaggingSummary:
    writer, tally, snapshot = run.writer, RecordTally(), Snapshot()
    identity = run.identity | {"input": snapshot.add_inputs([*run.inputs, *run.tables])}

    def documents() -> Iterator[Document]:
        yield from read_inputs(run.inputs, run.stream_options, tally.fail)
        snapshot.check()

    def counted(groups: Iterable[Tagged]) -> Iterator[Tagged]:
        for number, group in enumerate(tally.watch(groups), 1):
            # Then an option is wrong, and each of a million notes would get the same message.
            if number == _MOST_FAILURES_AT_FIRST and tally.summary.failed == tally.summary.records:
                raise InputError(f"The first {number:,} notes all failed, so nothing was written.")
            yield group
        if tally.summary.failed == tally.summary.records > 0:
            raise InputError(f"Every record failed, so nothing was written: {tally.summary}.")

    def save(groups: Iterable[Tagged]) -> None:
        writer.save(group.rendered for group in groups if group.tagged or group.empty)

    if not resumable:
        with run.tag(documents()) as groups:
            save(counted(groups))
        return tally.summary
    with open_journal(writer.path, identity, resume=resume) as journal:
        if done := sum(map(tally.add, journal.replay())):
            log.info("Resuming after %s documents.", f"{done:,}")
        with run.tag(islice(documents(), done, None)) as groups:
            for group in counted(groups):
                journal.append(group)
        if writer.appendable:
            journal.become(writer.path)
            writer.report(tally.losses)
        else:
            save(journal.replay())
    return tally.summary
