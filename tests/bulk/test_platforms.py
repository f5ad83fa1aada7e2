"""Containers, clusters, Windows' streams, and the process that imports nerfw."""

import json
import ntpath
import os
import subprocess
import sys
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

import nerfw
from nerfw.bulk import inputs, open_executor
from nerfw.demo import read_demo
from nerfw.errors import ConfigError, InputError, PluginError
from nerfw.native import cores


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("2:cpu,cpuacct:/docker/1f", {"cpu,cpuacct/cpu.cfs_quota_us": "50000"}, 1),
        ("2:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_a_cpu_quota_bounds_the_jobs(memberships, files, expected, tmp_path, monkeypatch):
    files = files | {"cgroup": f"{memberships}\n", "cpu,cpuacct/cpu.cfs_period_us": "100000"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content.strip()}\n")
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert open_executor(abs).jobs == expected


@pytest.fixture
def connections(monkeypatch):
    """The addresses that Dask's client was given. It is a stand-in, which connects to nothing."""
    addresses = []

    def client(address, **_):
        addresses.append(address)
        raise OSError("a stand-in")

    monkeypatch.setattr("nerfw_plugins.executors.cluster.Client", client)
    return addresses


@pytest.mark.parametrize(
    "address",
    ["tcp://192.0.2.1:8786", "head.invalid:8786", "ws://[2001:db8::1]:80", "127.0.0.1.invalid:1"],
)
def test_a_remote_scheduler_needs_tls_unless_the_user_insists(address, connections, monkeypatch):
    with pytest.raises(ConfigError, match="no TLS"), open_executor(abs, scheduler=address):
        pass
    assert not connections
    monkeypatch.setenv("NERFW_ALLOW_UNENCRYPTED", "1")
    with pytest.raises(ConfigError, match="a stand-in"), open_executor(abs, scheduler=address):
        pass


@pytest.mark.parametrize("address", ["tls://head.invalid:1", "localhost:1", "tcp://[::1]:1"])
def test_tls_and_loopback_are_accepted(address, connections):
    with pytest.raises(ConfigError, match="a stand-in"), open_executor(abs, scheduler=address):
        pass
    assert connections == [address]


def test_a_remote_worker_of_a_local_scheduler_needs_tls_too(monkeypatch):
    client = SimpleNamespace(
        id="1", status="closed", close=lambda: None, nthreads=lambda: {"tcp://192.0.2.1:1": 1}
    )
    monkeypatch.setattr("nerfw_plugins.executors.cluster.Client", lambda *_, **__: client)
    with pytest.raises(ConfigError, match="worker"), open_executor(abs, scheduler="localhost:1"):
        pass


@pytest.mark.parametrize("output", ["out.jsonl", None])
@pytest.mark.parametrize("change", ["shrinks", "is rewritten", "grows"])
def test_an_input_may_only_grow_during_a_run(model, tmp_path, monkeypatch, change, output, capfd):
    line = json.dumps({"text": "Started metformin. " * 20}).encode() + b"\n"
    (path := tmp_path / "notes.jsonl").write_bytes(line * 400)
    stream = inputs.stream

    def disturbed(*arguments, **options):
        documents = stream(*arguments, **options)
        yield next(documents)
        with path.open("r+b") as file:
            file.seek(len(line) * (400 if change == "grows" else 300))
            file.truncate() if change == "shrinks" else file.write(line.replace(b"m", b"n") * 101)
        yield from documents

    monkeypatch.setattr(inputs, "stream", disturbed)
    arguments = model, path, output and tmp_path / output
    if change == "grows":
        assert nerfw.tag_files(*arguments, jobs=1).tagged == 501
    else:
        with pytest.raises(InputError, match=r"notes\.jsonl"):
            nerfw.tag_files(*arguments, jobs=1)
        assert list(tmp_path.iterdir()) == [path]


def test_the_library_changes_nothing_in_the_process(model, notes, tmp_path):
    script = f"""
import ctypes, gc, os, nerfw
def refuse(*_):
    os._exit(99)
class Library(ctypes.CDLL):
    mallopt = refuse
ctypes.CDLL, gc.set_threshold, gc.disable, gc.freeze = Library, refuse, refuse, refuse
before = dict(os.environ)
nerfw.tag_files({str(model)!r}, {str(notes)!r}, {str(tmp_path / "out.jsonl")!r}, jobs=1)
os._exit(dict(os.environ) != before)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_redirected_output_holds_any_character_whatever_the_code_page(tmp_path):
    document = nerfw.Document("1", "gout", [nerfw.Entity("eGFR≥60", ((0, 4),))])
    nerfw.write([document], path := tmp_path / "gold.jsonl")
    command = [sys.executable, "-c", "from nerfw.cli import main; main()", "score", path, path]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "eGFR≥60" in printed.decode()


def test_inputs_on_two_drives_have_the_folder_of_the_first(monkeypatch):
    class WindowsPath(PureWindowsPath):
        def absolute(self):
            return self

    monkeypatch.setattr(inputs, "os", SimpleNamespace(path=ntpath))
    monkeypatch.setattr(inputs, "Path", WindowsPath)
    paths = list(map(WindowsPath, ["C:/ward/a/1.txt", "D:/2.txt", "c:/ward/b/3.txt"]))
    assert inputs.common_folder(paths) == WindowsPath("C:/ward")


def test_without_gensim_its_sources_say_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(PluginError, match=r"needs gensim.*`svd`"):
        nerfw.embed(read_demo("en")[0], "en", method="word2vec")
    (tmp_path / "v.bin").write_bytes(bytes(200))
    with pytest.raises(PluginError, match=r"needs gensim.*\.vec"):
        nerfw.load_vectors(tmp_path / "v.bin")
