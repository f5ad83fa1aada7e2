"""Races and kills around a save. NERFW_RACES=200 NERFW_KILLS=50 is the long campaign."""

import errno
import fcntl
import os
import random
import signal
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import nerfw
from nerfw import folder
from nerfw.demo import read_demo
from nerfw.errors import NerfwError
from nerfw.io import atomic
from nerfw.io.cache import cached
from nerfw.io.locks import locked
from nerfw_plugins.annotators import sentence_cache

RACES = int(os.environ.get("NERFW_RACES", "6"))
KILLS = int(os.environ.get("NERFW_KILLS", "6"))
TRAIN = read_demo("en")[0]

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


@pytest.fixture(scope="module")
def models():
    return [nerfw.train(TRAIN[:size], "en", jobs=1) for size in (10, 20, 30)]


@pytest.fixture(scope="module")
def saves(models):
    """The files of each model."""
    return [model.files() for model in models]


@pytest.fixture(params=["local disk", "no exchange", "no exchange, no locks"])
def file_system(request, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    if "no exchange" in request.param:
        monkeypatch.setattr(atomic, "_exchange", lambda *_: False)
    if "no locks" in request.param:
        monkeypatch.setattr(fcntl, "flock", no_locks)


@contextmanager
def umask(mask):
    before = os.umask(mask)
    yield
    os.umask(before)


def fork(work, *arguments):
    if pid := os.fork():
        return pid
    try:
        work(*arguments)
        os._exit(0)
    finally:
        os._exit(1)


def modes(top):
    return {stat.S_IMODE(path.stat().st_mode) for path in [top, *top.rglob("*")]}


def test_racing_saves_all_succeed_and_a_reader_sees_one_model(models, saves, file_system, tmp_path):
    path, chance = tmp_path / "model", random.Random(0)
    models[0].save(path)

    def save(model, delay):
        time.sleep(delay)
        model.save(path)

    for _ in range(RACES):
        running = {fork(save, model, chance.uniform(0, 0.015)) for model in models[1:]}
        while running:
            assert folder.read_files(path) in saves
            for pid in list(running):
                ended, status = os.waitpid(pid, os.WNOHANG)
                assert status == 0
                running.discard(ended)
        assert folder.read_files(path) in saves[1:] and nerfw.load(path).labels
        assert list(tmp_path.iterdir()) == [path]


def test_a_kill_at_any_moment_leaves_one_model(models, saves, file_system, tmp_path):
    path, chance = tmp_path / "model", random.Random(0)
    models[0].save(path)

    def save_for_ever():
        while True:
            for files in saves:
                folder.write_files(path, files)

    for _ in range(KILLS):
        pid = fork(save_for_ever)
        time.sleep(chance.uniform(0.005, 0.06))
        os.kill(pid, signal.SIGKILL)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
        assert folder.read_files(path) in saves and nerfw.load(path).labels
    models[0].save(path)
    assert folder.read_files(path) == saves[0]
    assert list(filter(Path.is_dir, tmp_path.iterdir())) == [path]


def test_a_kill_before_each_rename_and_removal_leaves_one_model(saves, file_system, tmp_path):
    def save_until(step, path):
        def count(event, _):
            nonlocal step
            if event in ("os.rename", "shutil.rmtree") and (step := step - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(count)
        folder.write_files(path, saves[1])

    seen = []
    for step in range(100):
        folder.write_files(path := tmp_path / "model", saves[0])
        status = os.waitpid(fork(save_until, step, path), 0)[1]
        seen.append(saves.index(folder.read_files(path)))
        if status == 0:
            break
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (0, 1)


def test_threads_take_turns_too(saves, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(folder.write_files, [tmp_path / "model"] * 9, saves * 3))
    assert folder.read_files(tmp_path / "model") in saves


def test_the_current_folder_is_filled_and_not_replaced(models, tmp_path, monkeypatch):
    for name, save in (
        ("a", models[0].save),
        ("b", lambda to: nerfw.write(TRAIN, to, format="brat")),
    ):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        save(".")
        assert Path().samefile(tmp_path / name) and not list(Path().glob(".*"))
    assert nerfw.load(tmp_path / "a").labels and len(nerfw.read(tmp_path / "b")) == len(TRAIN)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_still_has_one_writer(models, tmp_path, monkeypatch, code):
    def no_locks(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", no_locks)
    if code == errno.ENOSYS:
        (tmp_path / ".model.owner").touch()  # Its owner was killed before it wrote its name.
    models[0].save(tmp_path / "model")
    nerfw.write(TRAIN[:3], notes := tmp_path / "notes.jsonl")
    arguments = tmp_path / "model", notes, tmp_path / "out.jsonl"
    assert nerfw.tag_files(*arguments).tagged == 3
    with ThreadPoolExecutor() as pool, locked(tmp_path / "out.jsonl.partial"):
        refusal = pool.submit(nerfw.tag_files, *arguments).exception()
    assert isinstance(refusal, NerfwError) and "Another run" in str(refusal)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "notes.jsonl", "out.jsonl"]


def test_what_is_new_is_private(models, tmp_path):
    new = tmp_path / "new"
    with umask(0):
        models[0].save(new / "models/model")
        nerfw.write(TRAIN[:3], new / "notes.jsonl")
        nerfw.write(TRAIN[:3], new / "brat", format="brat")
        for name in "out.jsonl", "out.csv":
            nerfw.tag_files(new / "models/model", new / "notes.jsonl", new / name)
        cached(new / "cache", "test", lambda: 1, lambda: {"numbers": np.arange(3)})
        sentence_cache.write(new / "lemmas/cache.sqlite", {("a",): {"lemma": ["a"]}})
    assert modes(new) == {0o600, 0o700}


def test_what_replaces_something_shared_stays_shared(models, tmp_path):
    models[0].save(model := tmp_path / "model")
    nerfw.write(TRAIN[:3], notes := tmp_path / "notes.jsonl")
    (output := tmp_path / "out.jsonl").touch()
    for path in model, *model.rglob("*"), output:
        path.chmod(0o750 if path.is_dir() else 0o640)
    models[1].save(model)
    nerfw.tag_files(model, notes, output)
    assert modes(model) == {0o750, 0o640} and modes(output) == {0o640}


@pytest.mark.parametrize("name", ["arrays.safetensors", "state.json", "sha256.json"])
@pytest.mark.parametrize("damage", ["zeros", "missing"])
def test_a_damaged_cache_entry_is_made_again(tmp_path, name, damage, caplog):
    def get():
        return cached(tmp_path, "test", lambda: 1, lambda: {"ones": np.ones(99), "word": "a"})

    get()
    path = next(tmp_path.glob(f"*/{name}"))
    path.unlink() if damage == "missing" else path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    assert [(state["ones"].sum(), state["word"]) for state in (get(), get())] == [(99, "a")] * 2
    assert caplog.text.count("made again") == 1


def test_damaged_sentences_are_not_taken_from_the_cache(tmp_path):
    path, found = tmp_path / "cache.sqlite", {("Såren",): {"lemma": ["wound"]}}
    for damage in (lambda data: data.replace(b"wound", b"sound")), (lambda data: data[50:]):
        sentence_cache.write(path, found)
        assert sentence_cache.read(path, found) == found
        path.write_bytes(damage(path.read_bytes()))
        assert sentence_cache.read(path, found) == {}
