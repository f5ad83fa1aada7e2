"""Kills and full disks. Set NERFW_KILLS=20 for a longer campaign."""

import os
import random
import resource
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import nerfw
from nerfw.bulk import open_executor
from nerfw.demo import read_demo
from nerfw.errors import NerfwError

SEEDS = range(int(os.environ.get("NERFW_KILLS", "2")))
SMALL_TASKS = "import nerfw.bulk.run as run; run._CLUSTER_GROUP = 250_000"


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def content(path):
    return {f.name: f.read_bytes() for f in path.iterdir()} if path.is_dir() else path.read_bytes()


@pytest.fixture
def at_random_moment(wait_for):
    """Wait until a job has done up to `most` groups, and a little longer."""

    def wait(job, output, seed, most):
        chance = random.Random(seed)
        groups, journal = chance.randint(1, most), Path(f"{output}.partial/journal")

        def reached():
            with suppress(FileNotFoundError):
                return journal.read_bytes().count(b"\n") > groups

        wait_for(lambda: reached() or job.poll() is not None)
        time.sleep(chance.uniform(0, 0.03))
        print("The job is still running:", journal.exists())

    return wait


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_job_resumes(model, notes, unbroken, start, at_random_moment, tmp_path, seed):
    output = tmp_path / "out.jsonl"
    with start(model, notes, "-o", output, f"--jobs={1 + seed % 2}") as job:
        at_random_moment(job, output, seed, most=6)
        with suppress(psutil.NoSuchProcess):
            job.kill()
    assert not output.exists() or output.read_bytes() == unbroken
    summary = nerfw.tag_files(model, notes, output, resume=True, jobs=1)
    assert output.read_bytes() == unbroken and list(tmp_path.iterdir()) == [output]
    assert (summary.records, summary.failed) == (len(notes.read_text().splitlines()), 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_worker_costs_nothing(
    model, notes, unbroken, start, at_random_moment, tmp_path, seed
):
    job = start(model, notes, "-o", output := tmp_path / "out.jsonl", "--jobs=2")
    at_random_moment(job, output, seed, most=3)
    with suppress(psutil.NoSuchProcess, IndexError):  # A busy machine may let the job finish first.
        job.children()[seed % 2].kill()
    assert b"1 failed" in job.communicate()[1]
    assert output.read_bytes() == unbroken


@pytest.mark.parametrize("seed", SEEDS)
def test_a_killed_dask_worker_costs_nothing(
    model, notes, unbroken, start, at_random_moment, dask, tmp_path, seed
):
    dask.replace_dead_workers()
    dask.client.wait_for_workers(2, timeout=90)
    job = start(
        model,
        notes,
        "-o",
        output := tmp_path / "out.jsonl",
        "--scheduler",
        dask.address,
        first=SMALL_TASKS,
    )
    at_random_moment(job, output, seed, most=8)
    victim = dask.workers[seed % 2]
    victim.kill()
    victim.wait()
    assert b"1 failed" in job.communicate()[1]
    assert output.read_bytes() == unbroken


def test_a_job_on_dask_resumes_and_leaves_no_note_there(
    model, notes, unbroken, start, at_random_moment, dask, tmp_path
):
    dask.replace_dead_workers()
    scheduler, output = dask.cluster.scheduler, tmp_path / "out.jsonl"
    with start(model, notes, "-o", output, "--scheduler", dask.address, first=SMALL_TASKS) as job:
        at_random_moment(job, output, 0, most=1)
        job.kill()

    spilled = []

    def inspect():
        for path in dask.folder.glob("**/storage/*"):
            with suppress(FileNotFoundError):
                spilled.append(path.read_bytes())

    with dask.before_each_result(inspect):
        nerfw.tag_files(model, notes, output, resume=True, scheduler=dask.address)
    assert output.read_bytes() == unbroken
    logs = (dask.folder / "workers.log").read_text(), scheduler.get_logs(), scheduler.transition_log
    assert spilled and not any(b"Zebulon" in content for content in [*spilled, repr(logs).encode()])
    assert not [name for name in scheduler.worker_plugins if "nerfw" in name]


def test_dask_workers_need_no_shared_disk(model, notes, unbroken, dask, tmp_path, monkeypatch):
    copy = shutil.copytree(model, tmp_path / "model")

    def without_the_folder(*arguments, **options):
        shutil.rmtree(copy)
        return open_executor(*arguments, **options)

    monkeypatch.setattr("nerfw.bulk.run.open_executor", without_the_folder)
    nerfw.tag_files(copy, notes, tmp_path / "out.jsonl", scheduler=dask.address)
    assert (tmp_path / "out.jsonl").read_bytes() == unbroken


@pytest.mark.parametrize(
    "name, format", [("out.jsonl.gz", None), ("out.parquet", None), ("out", "brat")]
)
def test_a_full_disk_is_resumed(model, notes, tmp_path, name, format, caplog):
    caplog.set_level("INFO", "nerfw")
    whole, output, options = tmp_path / f"whole-{name}", tmp_path / name, {"format": format}
    nerfw.tag_files(model, notes, whole, writing=options, jobs=1)
    with disk_full_at(3_000_000), pytest.raises(OSError, match="too large"):
        nerfw.tag_files(model, notes, output, writing=options, jobs=1)
    assert not output.exists()
    nerfw.tag_files(model, notes, output, writing=options, jobs=1, resume=True)
    assert "Add --resume" in caplog.text and "Resuming after" in caplog.text
    assert content(output) == content(whole)


def test_resume_refuses_any_change_and_survives_a_damaged_group(model, notes, unbroken, tmp_path):
    output, copy = tmp_path / "out.jsonl", shutil.copyfile(notes, tmp_path / notes.name)
    with disk_full_at(len(unbroken) // 2), pytest.raises(OSError, match="too large"):
        nerfw.tag_files(model, notes, output, jobs=1)
    nerfw.train(read_demo("en")[0][:20], "en", jobs=1).save(tmp_path / "other")
    copy.write_bytes(notes.read_bytes()[:-3] + b'!"}')
    same = {"model": model, "inputs": notes, "output": output, "resume": True, "jobs": 1}
    for change, message in [
        ({"resume": False}, "unfinished run"),
        ({"model": tmp_path / "other"}, "the model changed"),
        ({"inputs": copy}, "the input changed"),
        ({"min_score": 0.5}, "the options changed"),
        ({"keep_entities": True}, "the options changed"),
        ({"writing": {"format": "conll"}}, "the options changed"),
        ({"inputs": "-"}, "not pipes"),
    ]:
        with pytest.raises(NerfwError, match=message):
            nerfw.tag_files(**same | change)

    with (tmp_path / "out.jsonl.partial/data").open("r+b") as data:
        data.seek(len(unbroken) // 3)
        data.write(bytes(4096))
    nerfw.tag_files(**same | {"inputs": shutil.copyfile(notes, copy)})
    assert output.read_bytes() == unbroken


def test_two_runs_never_share_an_output(model, notes, unbroken, start, at_random_moment, tmp_path):
    output, pause = tmp_path / "out.jsonl", "import os, sys; os.fsync = lambda _: sys.stdin.read()"
    with start(model, notes, "-o", output, "--jobs=1", first=pause, stdin=subprocess.PIPE) as job:
        at_random_moment(job, output, 0, most=1)
        with pytest.raises(NerfwError, match="Another run"):
            nerfw.tag_files(model, notes, output, resume=True)
        job.communicate()
    assert output.read_bytes() == unbroken
