"""`tag --only-new`: brings an output up to date with its inputs.

For each id in the inputs, the output gets the notes that now have that id, in the inputs' order.
Notes that have left the inputs stay, before those. Only what the output lacks is tagged.
"""

from collections import Counter, deque
from collections.abc import Container, Iterator
from itertools import accumulate, chain, compress

from msgspec.structs import replace

from nerfw.bulk.journal import Journal, open_journal
from nerfw.bulk.run import TaggingRun
from nerfw.bulk.seen import ID_BYTES, Seen, blocks, read_seen, write_seen
from nerfw.bulk.splicing import Excerpt, can_splice, splice
from nerfw.bulk.summary import RecordTally, TaggingSummary
from nerfw.bulk.survey import Survey
from nerfw.data import Document
from nerfw.errors import ConfigError
from nerfw.io.atomic import write_file
from nerfw.progress import log


def tag_only_new(run: TaggingRun) -> TaggingSummary:
    output, tally = run.writer.path, RecordTally()
    if not can_splice(run.writer.format):
        raise ConfigError(
            "--only-new cannot add to this format. Write jsonl, csv, parquet or omop."
        )
    # Notes in the journal are known by their keys, so the inputs may change after a kill.
    with open_journal(output, run.identity | {"mode": "only new"}, resume=True) as journal:
        seen = read_seen(output, run.identity)
        survey = Survey(run, seen, tally.fail)
        _tag_missing(run, survey, set(seen.keys), journal, tally)
        _update(run, seen, survey, journal)
    return tally.summary


def _tag_missing(
    run: TaggingRun, survey: Survey, held: set[bytes], journal: Journal, tally: RecordTally
) -> None:
    """Put each note that neither the output nor the journal has into the journal."""
    resumed = {key for group in journal.replay() for key in group.keys} - held
    if resumed:
        log.info("Resuming after %s documents.", f"{len(resumed):,}")
    waiting: deque[bytes] = deque()

    def documents() -> Iterator[Document]:
        for key, document in survey.new_notes(held | resumed):
            waiting.append(key)
            yield document

    if first := next(remaining := documents(), None):  # If not, the model is not even loaded.
        with run.tag(chain([first], remaining), with_extents=True) as groups:
            for group in tally.watch(groups):
                keys = [waiting.popleft() for _ in range(group.documents)]
                if not group.problems:
                    journal.append(group._replace(keys=keys))
    tally.summary.tagged += sum(map(resumed.__contains__, survey.keys))
    tally.summary.unchanged = sum(map(held.__contains__, survey.keys))


def _update(run: TaggingRun, seen: Seen, survey: Survey, journal: Journal) -> None:
    """Write the record and then the output, unless they would be as they are."""
    output, format = run.writer.path, run.writer.format
    keys, extents, losses = list(seen.keys), list(seen.extents), Counter[str]()
    for group in journal.replay():
        keys += group.keys
        extents += group.extents
        losses.update(group.rendered.losses)
    numbers = {key: number for number, key in enumerate(keys)}
    updated = _planned(seen, survey, numbers)
    updated.extents = [extents[numbers[key]] for key in updated.keys]
    if seen.size >= 0 and updated.keys == seen.keys:
        if updated.files != seen.files:
            write_seen(output, [replace(seen, files=updated.files)])
        return

    # The output and the journal are taken as one row of notes, with `numbers` into it.
    is_compressed = output.suffix.lower() == ".gz" and seen.keys
    earlier = journal.scratch("earlier", blocks(output)) if is_compressed else output
    groups = (group.rendered.data for group in journal.replay())
    added = journal.scratch("added", format.assemble(groups))
    bounds = list(accumulate(extents, initial=0))

    def excerpt(key: bytes) -> Excerpt:
        number = numbers[key]
        file, origin = (earlier, 0) if number < len(seen.keys) else (added, bounds[len(seen.keys)])
        return Excerpt(file, bounds[number] - origin, bounds[number + 1] - origin)

    def chunks() -> Iterator[bytes]:
        yield from updated.measure(splice(format, map(excerpt, updated.keys)))
        write_seen(output, [updated, seen])

    write_file(output, chunks())
    run.writer.report(losses)
    if replaced := len(set(seen.keys).difference(updated.keys)):
        log.info(
            "Notes that changed, and whose earlier entities were removed: %s.", f"{replaced:,}"
        )


def _planned(seen: Seen, survey: Survey, rendered: Container[bytes]) -> Seen:
    """The notes of the next output. Those that failed are left out, and their files unrecorded."""
    present = {key[:ID_BYTES] for key in survey.keys}
    keys = [key for key in seen.keys if key[:ID_BYTES] not in present]
    succeeded = list(map(rendered.__contains__, survey.keys))
    places = list(accumulate(succeeded, initial=len(keys)))
    files = {
        file: (places[first], places[stop])
        for file, (first, stop) in survey.files.items()
        if places[stop] - places[first] == stop - first
    }
    return Seen(seen.run, [*keys, *compress(survey.keys, succeeded)], files=files)
