"""The CPU time of `tag --only-new` beside that of tagging everything, as the input grows."""

import json
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from measuring import timed

import nerfw


def add_notes(path, texts, numbers):
    """Add to one JSON Lines file, or to a folder with a file for each note."""
    for number, text in zip(numbers, islice(cycle(texts), len(numbers)), strict=True):
        if path.suffix:
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"id": str(number), "text": f"{text} {number}"}) + "\n")
        else:
            path.mkdir(exist_ok=True)
            (path / f"{number:08}.txt").write_text(f"{text} {number}", encoding="utf-8")


@click.command()
@click.argument("model")
@click.argument("notes")
@click.option("--text-column")
@click.option("--count", default=10_000, help="Notes before the first night.")
def main(model, notes, text_column, count):
    reading = {"text_column": text_column} if text_column else {}
    texts = [note.text for note in nerfw.stream(notes, annotations=False, **reading)]
    list(nerfw.load(model).tag_many(texts))  # Kernels are loaded once.

    def seconds(path, output, **options):
        arguments = model, path, path.with_name(output)
        return timed(nerfw.tag_files, *arguments, jobs=1, clock=time.process_time, **options)[1]

    print("| input | output | everything | first night | 0% new | 1% new | 10% new |")
    for name, suffix in ("notes.jsonl", "jsonl"), ("notes.jsonl", "parquet"), ("folder", "csv"):
        with TemporaryDirectory() as scratch:
            add_notes(path := Path(scratch, name), texts, range(total := count))
            time.sleep(2)  # Files that are younger are read again the next night.
            times = [seconds(path, f"all.{suffix}")]
            for new in 0, 0, count // 100, count // 10:
                add_notes(path, texts, range(total, total := total + new))
                times.append(seconds(path, f"nightly.{suffix}", only_new=True))
            print(f"| {name} | {suffix} |", *(f"{cost:.2f} s |" for cost in times), flush=True)


if __name__ == "__main__":
    main()
