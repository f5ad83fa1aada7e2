"""Times whole `nerfw tag` commands: by input format, by cores, by input size and by note size."""

import csv
import gzip
import json
import re
import statistics
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from measuring import NERFW, measure

TOKEN = re.compile(r"\w+|\S")
NOTE_CHARACTERS = 2000


class Bench:
    def __init__(self, model, texts, tokens, repeats, scratch):
        self.model, self.texts, self.tokens = model, texts, tokens
        self.repeats, self.scratch = repeats, scratch

    def notes(self, tokens):
        """Notes of real text. Each also has five words that no other note has."""
        note, number = "", 0
        for path in cycle(self.texts):
            with gzip.open(path, "rt", encoding="utf-8") as lines:
                for line in lines:
                    note += line
                    if len(note) >= NOTE_CHARACTERS:
                        number += 1
                        note += " ".join(f"{number * 5 + n}" for n in range(5))
                        yield {"id": f"n{number}", "ward": "4B", "text": note}
                        tokens, note = tokens - len(TOKEN.findall(note)), ""
                        if tokens <= 0:
                            return

    def jsonl(self, name, records):
        path = self.scratch / f"{name}.jsonl"
        if not path.exists():
            with path.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(each, ensure_ascii=False) + "\n" for each in records)
        return path

    def corpus(self, tokens):
        return self.jsonl(tokens, self.notes(tokens))

    def run(self, path, *flags):
        """The seconds and the peak megabytes of one command."""
        output = self.scratch / "tagged.jsonl"
        output.unlink(missing_ok=True)
        return measure(NERFW, "tag", self.model, path, "-o", output, *flags)

    def compare(self, runs):
        """Take turns, and print each median beside the first's."""
        turns = [[self.run(*run)[0] for run in runs.values()] for _ in range(self.repeats)]
        medians = [statistics.median(times) for times in zip(*turns, strict=True)]
        for name, seconds in zip(runs, medians, strict=True):
            speed = f"{self.tokens / seconds:12,.0f} tokens/s"
            print(f"{name:12} {seconds:6.2f} s {speed} {medians[0] / seconds:5.2f}x", flush=True)

    def formats(self):
        import pyarrow.json
        import pyarrow.parquet

        path = self.corpus(self.tokens)
        table = pyarrow.json.read_json(path)
        pyarrow.parquet.write_table(table, path.with_suffix(".parquet"))
        with path.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([table.column_names, *map(dict.values, table.to_pylist())])
        self.compare({s: (path.with_suffix(s), "--jobs=1") for s in (".jsonl", ".csv", ".parquet")})

    def processes(self):
        path = self.corpus(self.tokens)
        self.compare({"1 process": (path, "--jobs=1"), "2 processes": (path, "--jobs=2")})

    def dask(self):
        from distributed import LocalCluster

        path = self.corpus(self.tokens)
        local = {
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "scheduler_kwargs": {"dashboard": False},
        }
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
            on_dask = path, f"--scheduler={cluster.scheduler_address}"
            self.compare({"1 process": (path, "--jobs=1"), "2 on Dask": on_dask})

    def memory(self):
        for tokens in self.tokens // 10, self.tokens:
            seconds, peak = self.run(self.corpus(tokens), "--jobs=1")
            print(f"{tokens:12,} tokens {seconds:6.2f} s {peak:5.0f} MB", flush=True)

    def sizes(self):
        prose = "".join(note["text"] for note in self.notes(1_500_000))
        kinds = {
            "prose": prose,
            "no sentence break": "ok " * 2_000_000,
            "one token": "a" * 5_000_000,
        }
        for kind, text in kinds.items():
            for size in 1, 1_000_000, 2_500_000, 5_000_000:
                path = self.jsonl(f"{kind}-{size}", [{"text": text[:size]}])
                seconds, peak = self.run(path, "--jobs=1")
                print(f"{kind:18} {size:9,} characters {seconds:5.2f} s {peak:5.0f} MB", flush=True)


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(["formats", "processes", "dask", "memory", "sizes"]))
@click.argument("model")
@click.argument("texts", metavar="TEXT.gz...", nargs=-1, required=True)
@click.option("--tokens", default=20_000_000, show_default=True)
@click.option("--repeats", default=3, show_default=True)
@click.option("--scratch", type=Path, help="Keep the generated inputs here for the next run.")
def main(part, model, texts, tokens, repeats, scratch):
    with TemporaryDirectory() as temporary:
        getattr(Bench(model, texts, tokens, repeats, scratch or Path(temporary)), part)()


if __name__ == "__main__":
    main()
