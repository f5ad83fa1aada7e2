import json
import os
import pty
import subprocess

import pytest

import nerfw
from nerfw.bulk.summary import TaggingSummary
from nerfw.errors import NerfwError
from nerfw.plugin import Component, InputError
from nerfw.plugin.formats import Format

SENTENCE = "Started metformin for type 2 diabetes."


def records(data):
    return [json.loads(line) for line in data.splitlines()]


def write_notes(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def test_the_output_is_the_models_own_in_input_order(model, notes, unbroken):
    documents = list(nerfw.stream(notes, on_error=lambda _: None))
    tagged = records(unbroken)
    assert [(record["id"], record["text"]) for record in tagged] == [
        (d.id, d.text) for d in documents
    ]
    last = nerfw.load(model).tag(documents[-1]).entities
    assert last
    assert [(e["label"], e["start"]) for e in tagged[-1]["entities"]] == [
        (e.label, e.start) for e in last
    ]


def test_two_processes_agree_with_one_and_the_summary_adds_up(model, notes, unbroken, start):
    job = start(model, notes, "--jobs=2", stdout=subprocess.PIPE)
    output, log = job.communicate()
    assert (output, job.returncode) == (unbroken, 3)
    total = len(notes.read_text().splitlines())
    assert f"{total} in = {total - 2} tagged + 1 empty + 1 failed" in log.decode()
    assert b"notes.jsonl, line 5" in log and b"Zebulon" not in log


def test_standard_input_offline_without_torch_or_stanza_and_without_workers(model, start):
    deprived = """
import os, socket, subprocess, sys
sys.modules["torch"] = sys.modules["stanza"] = sys.modules["distributed"] = None
def refuse(event, _):
    if event.startswith(("socket.", "os.fork", "subprocess.Popen")):
        os._exit(99)
sys.addaudithook(refuse)"""
    job = start(model, "--jobs=2", first=deprived, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    output, _ = job.communicate(json.dumps({"text": SENTENCE}).encode())
    assert job.returncode == 0
    assert "metformin" in [entity["text"] for entity in records(output)[0]["entities"]]


def test_text_is_highlighted_on_a_terminal_and_json_lines_elsewhere(model, start):
    ours, theirs = pty.openpty()
    on_terminal = start(model, "--text", SENTENCE, stdout=theirs)
    piped = start(model, "--text", SENTENCE, "--text", "", stdout=subprocess.PIPE)
    assert [record["text"] for record in records(piped.communicate()[0])] == [SENTENCE, ""]
    on_terminal.communicate()
    os.close(theirs)
    assert b"mmetformin\x1b[0m" in os.read(ours, 4096)
    os.close(ours)


def test_min_score(model, tmp_path):
    path = write_notes(tmp_path / "in.jsonl", [SENTENCE, "Takes zorbex for a sore elbow."])

    def scores(least):
        nerfw.tag_files(model, path, output := tmp_path / "out.jsonl", min_score=least)
        return sorted(
            e["score"] for record in records(output.read_bytes()) for e in record["entities"]
        )

    everything = scores(0)
    assert scores(everything[-1]) == [s for s in everything if s == everything[-1]] != everything


def test_keep_entities_keeps_the_inputs_own(model, tmp_path, cli):
    document = nerfw.Document("a", SENTENCE, [nerfw.Entity("Verb", ((0, 7),))])
    nerfw.write([document], path := tmp_path / "in.jsonl")
    (tagged,) = records(cli(["tag", model, path, "--keep-entities"]).stdout)
    assert [(entity["label"], entity["text"]) for entity in tagged["entities"]] == [
        ("Verb", "Started")
    ]


def test_an_unreadable_file_among_several_is_one_failed_record(model, tmp_path):
    (tmp_path / "a.txt").write_bytes("Hjärtsvikt.".encode("cp1252"))
    (tmp_path / "b.txt").write_text(SENTENCE)
    summary = nerfw.tag_files(model, sorted(tmp_path.glob("*.txt")), tmp_path / "out.jsonl")
    assert summary == TaggingSummary(tagged=1, failed=1)


def test_a_run_in_which_every_record_fails_keeps_the_earlier_output(model, tmp_path):
    path = write_notes(tmp_path / "in.jsonl", [1, 2])
    (output := tmp_path / "out.jsonl").write_text("earlier")
    with pytest.raises(NerfwError, match="Every record failed"):
        nerfw.tag_files(model, path, output)
    assert output.read_text() == "earlier" and sorted(tmp_path.iterdir()) == [path, output]


@pytest.mark.parametrize("output", ["notes/in.jsonl", "link.jsonl", "notes/new.jsonl"])
def test_output_never_replaces_or_joins_an_input(model, tmp_path, output):
    (tmp_path / "notes").mkdir()
    before = (path := write_notes(tmp_path / "notes/in.jsonl", [SENTENCE])).read_bytes()
    (tmp_path / "link.jsonl").symlink_to(path)
    with pytest.raises(NerfwError, match="input"):
        nerfw.tag_files(model, path.parent, tmp_path / output)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_output_never_replaces_an_input_that_the_shell_redirects(model, tmp_path, start):
    before = (path := write_notes(tmp_path / "in.jsonl", [SENTENCE])).read_bytes()
    with path.open("rb") as reading, path.open("ab") as appending:
        for job in start(model, "-o", path, stdin=reading), start(model, path, stdout=appending):
            assert b"would change the input" in job.communicate()[1]
    assert path.read_bytes() == before


@pytest.fixture
def fussy():
    """A registry with a format, defined as in a notebook, that fails on some notes."""

    class Fussy(Format):
        def render(self, documents):
            for text in (document.text for document in documents):
                if text == "refuse":
                    raise InputError("Refused.")
                if text.startswith("crash"):
                    raise KeyError(text)
            return "".join(document.id for document in documents).encode()

    registry = nerfw.Registry.discover()
    registry.register("format", Component("fussy", "", Fussy))
    return {"writing": {"format": "fussy"}, "registry": registry}


@pytest.mark.parametrize("executor", ["inline", "processes"])
def test_a_document_that_fails_costs_only_itself(model, tmp_path, fussy, executor, caplog):
    path = write_notes(tmp_path / "in.jsonl", ["a", "refuse", "b", "c", "crash Zebulon", " "])
    summary = nerfw.tag_files(model, path, tmp_path / "out", executor=executor, jobs=1, **fussy)
    assert summary == TaggingSummary(tagged=3, empty=1, failed=2)
    assert (tmp_path / "out").read_text() == "1346"
    assert "Document '2': Refused." in caplog.text and "Document '5': KeyError" in caplog.text
    assert "Zebulon" not in caplog.text


def test_a_fault_that_hits_every_document_stops_the_run(model, tmp_path, fussy):
    path = write_notes(tmp_path / "in.jsonl", ["crash"] * 1000)
    with pytest.raises(NerfwError, match="in a row"):
        nerfw.tag_files(model, path, tmp_path / "out", **fussy)


def test_huge_tokens_and_endless_sentences_are_tagged_to_the_end(model, tmp_path):
    texts = [filler + SENTENCE for filler in ("ok " * 50_000, "a" * 1_000_000 + " ")]
    nerfw.tag_files(model, write_notes(tmp_path / "in.jsonl", texts), tmp_path / "out", jobs=1)
    for record in records((tmp_path / "out").read_bytes()):
        assert record["entities"][-1]["end"] == len(record["text"]) - 1


def test_memory_is_flat_when_every_note_has_a_new_word(model, tmp_path, start):
    def peak(count):
        path = write_notes(tmp_path / "in.jsonl", (f"Lab ref {n}" for n in range(count)))
        report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
        job = start(
            model, path, "-o", tmp_path / "out", "--jobs=1", first=report, stdout=subprocess.PIPE
        )
        return int(job.communicate()[0].partition(b"VmHWM:")[2].split()[0])

    assert peak(400_000) < 1.1 * peak(200_000)


def test_several_inputs_get_ids_that_differ(model, tmp_path, cli):
    files = [write_notes(tmp_path / f"{name}.jsonl", [SENTENCE]) for name in ("may", "june")]
    folders = [tmp_path / "ward1", tmp_path / "ward2"]
    for folder in folders:
        folder.mkdir()
        (folder / "1.txt").write_text(SENTENCE)
    tagged = records(cli(["tag", model, *files, *folders]).stdout)
    assert [record["id"] for record in tagged] == ["may:1", "june:1", "ward1/1", "ward2/1"]


def test_a_run_whose_first_notes_all_fail_stops_early(model, tmp_path, caplog):
    def tag(ids):
        notes = [nerfw.Document(name, SENTENCE) for name in ids]
        nerfw.write(notes, path := tmp_path / "in.jsonl")
        output = tmp_path / f"{len(ids)}.csv"
        return nerfw.tag_files(model, path, output, writing={"format": "omop"}, jobs=1)

    not_integers = [f"n{number}" for number in range(150)]
    with pytest.raises(NerfwError, match="first 100 notes all failed"):
        tag(not_integers)
    assert caplog.text.count("note_id is an integer") == 100
    assert tag(["1", *not_integers]) == TaggingSummary(tagged=1, failed=150)


def test_numbers_that_stand_in_for_ids_are_mentioned(model, tmp_path, cli):
    def messages(table):
        (path := tmp_path / "in.csv").write_text(table)
        return cli(["tag", model, path]).stderr

    assert "records are numbered" in messages("encounter,text\n7,Fever.\n")
    assert "Where 'note_id' is empty" in messages("note_id,text\n7,Fever.\n,Cough.\n")
    assert "is empty" not in messages("note_id,text\n7,Fever.\n")


def test_min_score_says_when_it_can_do_nothing(model, tmp_path, cli):
    (terms := tmp_path / "terms.txt").write_text("metformin")
    nerfw.train(language="en", terms=[terms]).save(listed := tmp_path / "listed")
    for path, is_idle in (listed, True), (model, False):
        messages = cli(["tag", path, "--text", SENTENCE, "--min-score", "0.5"]).stderr
        assert ("stages.linker.min_score=0.5" in messages) == is_idle
