import os
import subprocess
import sys
import time

import pytest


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
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", dashboard=False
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
