import json
import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

import nerfw
from nerfw.data import BATCH_CHARACTERS
from nerfw.demo import read_demo


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return result


@pytest.fixture(name="wait_for", scope="session")
def wait_for_fixture():
    return wait_for


class DaskCluster:
    """A scheduler and two worker processes on loopback, which spill every result to disk."""

    def __init__(self, folder):
        from distributed import Client, LocalCluster

        self.folder = folder
        self.cluster = LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        self.address = self.cluster.scheduler_address
        self.client = Client(self.address, set_as_default=False)
        self.workers = []
        self.replace_dead_workers()

    def replace_dead_workers(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < 2:
            command = [
                *(sys.executable, "-m", "distributed.cli.dask_worker", self.address),
                *("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"),
                *("--no-nanny", "--nthreads=1", "--local-directory=."),
            ]
            environment = os.environ | {"DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": "1e-12"}
            with (self.folder / "workers.log").open("ab") as log:
                worker = subprocess.Popen(command, cwd=self.folder, env=environment, stderr=log)
            self.workers.append(worker)

    @contextmanager
    def before_each_result(self, look):
        """Call `look` whenever a task ends, while its result is still on the worker."""
        from distributed import SchedulerPlugin

        class Watcher(SchedulerPlugin):
            def transition(self, key, start, finish, *_, **__):
                if finish == "memory":
                    look()

        self.cluster.scheduler.add_plugin(Watcher(), name="watcher")
        yield
        self.cluster.scheduler.remove_plugin("watcher")

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self.client.close()
        self.cluster.close()


@pytest.fixture(scope="session")
def dask(tmp_path_factory):
    cluster = DaskCluster(tmp_path_factory.mktemp("dask"))
    try:
        cluster.client.wait_for_workers(2, timeout=90)
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("bulk") / "model"
    trained = nerfw.train(read_demo("en")[0], "en", jobs=1)
    trained.save(path)
    trained.tag("Kernels are compiled once, here.")
    return path


@pytest.fixture(scope="session")
def notes(tmp_path_factory):
    """Notes that fill seven groups, with an empty one and a bad line among them."""
    sentences = [document.text for document in read_demo("en")[0]]
    chance = random.Random(0)
    lines = [
        json.dumps({"id": f"n{n}", "text": "Zebulon. " + " ".join(chance.sample(sentences, 150))})
        for n in range(7 * BATCH_CHARACTERS // (150 * sum(map(len, sentences)) // len(sentences)))
    ]
    lines[3:3] = ['{"id": "blank", "text": null}', '{"text": "Zebulon is cut sh']
    path = tmp_path_factory.mktemp("bulk") / "notes.jsonl"
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="session")
def unbroken(model, notes):
    nerfw.tag_files(model, notes, path := notes.with_name("unbroken.jsonl"), jobs=1)
    return path.read_bytes()


@pytest.fixture(scope="session")
def start():
    """Start `nerfw tag` as a process of its own, after some Python of the test's."""

    def start(*arguments, first="", **pipes):
        script = f"{first}\nfrom nerfw.cli import main\nmain()"
        command = [sys.executable, "-c", script, "tag", *map(str, arguments)]
        return psutil.Popen(command, **({"stderr": subprocess.PIPE} | pipes))

    return start
