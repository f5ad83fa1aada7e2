"""Times the reading of notes and the writing of entities, beside the usual way to do each.

python benchmarks/formats.py --corpus BRAT_FOLDER --bioc FILE.xml
"""

import csv
import json
import logging
import tempfile
from collections import deque
from pathlib import Path
from time import process_time

import bioc.biocxml
import click
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import timed
from msgspec.structs import replace

import nerfw
from nerfw.data import in_groups


def best_seconds(work, *arguments):
    return min(timed(work, *arguments, clock=process_time)[1] for _ in range(3))


def read(path, annotations=False):
    deque(nerfw.stream(path, annotations=annotations), 0)


def usual_read(path):
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".parquet":
            deque((batch.to_pylist() for batch in pq.ParquetFile(path).iter_batches(256)), 0)
        elif path.suffix == ".xml":
            bioc.biocxml.load(file)
        else:
            deque(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file), 0)


def rows(document):
    return [
        {"label": e.label, "start": e.start, "end": e.end, "text": e.text, "score": e.score}
        for e in document.entities
    ]


def usual_write(documents, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            for each in documents:
                record = {"id": each.id, "text": each.text, "entities": rows(each)}
                file.write(json.dumps(record, ensure_ascii=False) + "\n")
            return
        groups = (
            [{"id": each.id, **row} for each in group for row in rows(each)]
            for group in in_groups(documents)
        )
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, ["id", "label", "start", "end", "text", "score"])
            deque(map(writer.writerows, groups), 0)
        else:
            pq.write_table(pa.concat_tables(map(pa.Table.from_pylist, groups)), path)


def save_notes(documents, folder):
    notes = [{"id": each.id, "text": each.text} for each in documents]
    lines = (json.dumps(note, ensure_ascii=False) + "\n" for note in notes)
    (folder / "in.jsonl").write_text("".join(lines), encoding="utf-8")
    with (folder / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *(note.values() for note in notes)])
    pq.write_table(pa.Table.from_pylist(notes), folder / "in.parquet")


def scored(document):
    entities = [
        replace(entity, score=round(1 - number % 5000 / 10_000, 4), attributes={})
        for number, entity in enumerate(document.entities, len(document.text))
    ]
    return document.with_entities(entities)


@click.command(help=__doc__)
@click.option("--corpus", type=Path, required=True, help="Annotated documents, in any format.")
@click.option("--bioc", "xml", type=Path, help="A BioC file.")
@click.option("--copies", default=10, help="How many times to repeat the corpus.")
def main(corpus, xml, copies):
    logging.disable()
    documents = list(map(scored, nerfw.read(corpus))) * copies
    words = sum(len(each.text.split()) for each in documents)
    print(f"{words:,} words, {sum(len(each.entities) for each in documents):,} entities")

    def report(task, own, usual):
        print(f"{task:15} {own:6.3f} s   usual {usual:6.3f} s   {usual / own:4.1f}x")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_notes(documents, folder)
        for suffix in ("jsonl", "csv", "parquet"):
            notes, out = folder / f"in.{suffix}", folder / f"out.{suffix}"
            report(f"read {suffix}", best_seconds(read, notes), best_seconds(usual_read, notes))
            own = best_seconds(nerfw.write, documents, out)
            report(f"write {suffix}", own, best_seconds(usual_write, documents, out))
    if xml:
        report("read bioc", best_seconds(read, xml, True), best_seconds(usual_read, xml))


if __name__ == "__main__":
    main()
