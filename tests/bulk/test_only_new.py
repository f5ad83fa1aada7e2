"""Nightly runs over a growing input. NERFW_NIGHTS=30 is the long campaign."""

import csv
import gzip
import json
import os
import random
import shutil
import signal
import sys
import time

import pytest

import nerfw
from nerfw.bulk import survey
from nerfw.bulk.journal import Journal
from nerfw.bulk.summary import TaggingSummary
from nerfw.demo import read_demo
from nerfw.errors import NerfwError
from nerfw.io.sources import Source

NIGHTS = int(os.environ.get("NERFW_NIGHTS", "4"))
SENTENCES = [document.text for document in read_demo("en")[0]]


@pytest.fixture(autouse=True)
def files_settle_at_once(monkeypatch):
    monkeypatch.setattr(survey, "_SETTLED_NS", 0)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def save(path, notes):
    path.write_text("".join(json.dumps({"id": name, "text": notes[name]}) + "\n" for name in notes))


def content(path):
    if path.suffix == ".parquet":
        from pyarrow.parquet import read_table

        return read_table(path).to_pylist()
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def texts(path):
    return [(note.id, note.text) for note in nerfw.stream(path, annotations=False)]


def killed_at(step, work):
    """Do the work in a child that dies at its `step`th file operation. Say whether it did."""
    if pid := os.fork():
        status = os.waitpid(pid, 0)[1]
        assert status in (0, signal.SIGKILL)
        return bool(status)

    def count(event, arguments):
        nonlocal step
        is_write = event == "open" and ".partial" in str(arguments[0])
        if is_write or event in ("os.rename", "os.link", "os.remove", "a group"):
            step -= 1
            if step < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(count)
        work()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize(
    "name", ["out.jsonl", "out.csv", "out.jsonl.gz", "out.parquet", "omop.csv", "omop.parquet"]
)
def test_nights_with_kills_give_what_one_run_gives(model, inbox, tmp_path, name, monkeypatch):
    chance, days, kills = random.Random(name), {}, 0
    omop = {"format": "omop", "date": "2026-01-01"}
    options = {"jobs": 1, "writing": omop if name.startswith("omop") else {}}
    append = Journal.append
    monkeypatch.setattr("nerfw.bulk.run.BATCH_CHARACTERS", 1000)
    monkeypatch.setattr(
        "nerfw.bulk.journal.Journal.append", lambda *group: (sys.audit("a group"), append(*group))
    )

    def text():
        return "Zebulon. " + " ".join(chance.sample(SENTENCES, chance.randint(0, 5)))

    def tonight():
        return nerfw.tag_files(model, inbox, tmp_path / name, only_new=True, **options)

    for night in range(NIGHTS):
        today = f"{chance.randrange(1000):03}-{night}.jsonl"  # It may sort before earlier days.
        days[today] = {
            f"77{night:02}{number:02}": text() for number in range(chance.randint(1, 20))
        }
        amended = chance.choice(sorted(days))
        days[amended][chance.choice(sorted(days[amended]))] = text()
        days[amended][f"88{night:04}"] = text()
        for day in today, amended:
            save(inbox / day, days[day])
        killed = killed_at(chance.randrange(36), tonight)
        kills += killed
        if killed and night % 2 == 0 and night < NIGHTS - 1:
            continue  # Nobody notices until the input has changed again.
        summary = tonight()
        nerfw.tag_files(model, inbox, whole := tmp_path / f"whole-{name}", **options)
        assert content(tmp_path / name) == content(whole)
        assert summary.records == sum(map(len, days.values()))
    print(f"{kills} of {NIGHTS} nights were killed.")
    assert kills and b"Zebulon" not in (state := (tmp_path / f"{name}.seen").read_bytes())
    assert b"770000" not in state and not list(tmp_path.glob("*partial*"))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_kill_at_each_step_of_a_night_is_made_good(model, inbox, tmp_path):
    output, outcomes = tmp_path / "out.jsonl", []

    def tonight():
        nerfw.tag_files(model, inbox, output, only_new=True, jobs=1)

    for step in range(100):
        before = texts(output) if step else None
        save(inbox / "day.jsonl", notes := {"same": "Gout.", "changed": f"Cough for {step} days."})
        killed = not step or killed_at(step - 1, tonight)
        if step:
            outcomes.append([before, list(notes.items())].index(texts(output)))
        tonight()
        assert texts(output) == list(notes.items())
        if not killed:
            break
    assert outcomes == sorted(outcomes) and outcomes.count(1) > 1 and not killed


def test_only_what_is_new_is_read_and_tagged(model, inbox, tmp_path, monkeypatch, cli):
    output, opened, open_text = tmp_path / "out.jsonl", [], Source.open_text
    for name in "abc":
        (inbox / f"{name}.txt").write_text(f"Started metformin {name}.")
    nerfw.tag_files(model, inbox, output, only_new=True)
    time.sleep(0.02)  # File times are coarse.
    before = (inbox / "b.txt").stat()
    (inbox / "b.txt").write_text("Started warfarin  b.")
    os.utime(inbox / "b.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    (inbox / "c.txt").touch()
    monkeypatch.setattr(Source, "open_text", lambda it: opened.append(it.name) or open_text(it))
    log = cli(["tag", model, inbox, "-o", output, "--only-new"]).stderr
    assert "3 in = 1 tagged + 2 unchanged + 0 empty + 0 failed" in log and "removed: 1" in log
    assert set(opened) == {"b", "c"}
    assert [text.split()[1] for _, text in texts(output)] == ["metformin", "warfarin", "metformin"]

    written = output.stat().st_ino
    monkeypatch.setattr("nerfw.bulk.groups.load", None)
    assert nerfw.tag_files(model, inbox, output, only_new=True) == TaggingSummary(unchanged=3)
    assert output.stat().st_ino == written


def test_an_inbox_that_is_emptied_loses_nothing(model, inbox, tmp_path):
    def night(**notes):
        save(inbox / "today.jsonl", notes) if notes else (inbox / "today.jsonl").unlink(True)
        summary = nerfw.tag_files(model, inbox, tmp_path / "out.jsonl", only_new=True)
        return summary.records, (tmp_path / "out.jsonl").stat().st_size and texts(
            tmp_path / "out.jsonl"
        )

    (inbox / "README.txt").write_text("Exports arrive here.")
    assert night() == (0, 0)
    assert night(a="Gout.", b="Cough.") == (2, [("a", "Gout."), ("b", "Cough.")])
    assert night() == (0, [("a", "Gout."), ("b", "Cough.")])
    assert night(a="No gout.", c="Rash.")[1] == [("b", "Cough."), ("a", "No gout."), ("c", "Rash.")]


def test_piped_records_are_added_and_piped_text_is_refused(model, tmp_path, cli):
    command = ["tag", model, "-o", output := tmp_path / "out.jsonl", "--only-new"]
    for piped in '{"id": "a", "text": "Gout."}', "", '{"id": "b", "text": "Cough."}':
        cli(command, input=piped)
    assert "needs ids" in cli(command, 1, input="A rash.").stderr
    assert texts(output) == [("a", "Gout."), ("b", "Cough.")]


def test_a_bad_record_is_reported_each_night_until_it_is_mended(model, inbox, tmp_path):
    (inbox / "day.jsonl").write_text('{"id": "a", "text": "Gout."}\n{"id": "b", "te')
    arguments = model, inbox, tmp_path / "out.jsonl"
    assert nerfw.tag_files(*arguments, only_new=True) == TaggingSummary(tagged=1, failed=1)
    assert nerfw.tag_files(*arguments, only_new=True) == TaggingSummary(unchanged=1, failed=1)
    save(inbox / "day.jsonl", {"a": "Gout.", "b": "Cough."})
    assert nerfw.tag_files(*arguments, only_new=True) == TaggingSummary(tagged=1, unchanged=1)


def test_rows_without_ids_may_be_added_to_but_not_replaced(model, tmp_path):
    path, output = tmp_path / "today.csv", tmp_path / "out.jsonl"

    def night(*notes):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([["text", "ward"], *([note, "A"] for note in notes)])
        nerfw.tag_files(model, path, output, only_new=True)
        return texts(output)

    night("Gout.", "Cough.")
    grown = night("Gout.", "Cough.", "Rash.")
    assert grown == texts(path) and grown[-1] == ("3", "Rash.")
    for other_notes in ("Fever.",), ("Fever.", "Pain.", "Rash.", "Itch."), ("Gout.", "Rash."):
        with pytest.raises(NerfwError, match="have no ids"):
            night(*other_notes)
        assert texts(output) == grown


def test_whatever_would_mix_two_runs_is_refused(model, inbox, tmp_path):
    save(inbox / "day.jsonl", {"a": SENTENCES[0]})
    output = tmp_path / "out.jsonl"
    same = {"model": model, "inputs": inbox, "output": output, "only_new": True}
    nerfw.tag_files(**same)
    before = output.read_bytes()
    nerfw.train(read_demo("en")[0][:20], "en", jobs=1).save(tmp_path / "other")
    for change, message in [
        ({"model": tmp_path / "other"}, "The model changed"),
        ({"min_score": 0.5}, "The options changed"),
        ({"output": shutil.copy(output, tmp_path / "copy.jsonl")}, "has no copy.jsonl.seen"),
        ({"output": tmp_path / "brat", "writing": {"format": "brat"}}, "cannot add to this format"),
        ({"output": None}, "-o"),
    ]:
        with pytest.raises(NerfwError, match=message):
            nerfw.tag_files(**same | change)
    assert output.read_bytes() == before

    output.write_bytes(before.replace(b'"a"', b'"b"'))
    with pytest.raises(NerfwError, match="changed by something else"):
        nerfw.tag_files(**same)
    output.unlink()
    assert nerfw.tag_files(**same | {"model": tmp_path / "other"}).tagged == 1
