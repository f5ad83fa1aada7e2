"""What every executor promises. Work is defined inside the tests, so that it travels by value."""

import itertools
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from nerfw.bulk import open_executor
from nerfw.errors import InputError
from nerfw.plugin.executors import TaskError


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order_and_a_failure_costs_only_itself(jobs):
    def work(number):
        if number == 3:
            raise InputError("A bad one.", "notes.csv", 3)
        return {}["Mr Lund has gout"] if number == 5 else number**2

    with open_executor(work, jobs=jobs) as executor:
        outcomes = list(executor.map(range(8)))
        assert [outcome.value for outcome in outcomes] == [0, 1, 4, None, 16, None, 36, 49]
        assert str(outcomes[3].error) == "notes.csv, line 3: A bad one."
        assert "KeyError" in str(outcomes[5].error) and "Lund" not in str(outcomes[5].error)

        endless = itertools.count(10)
        assert next(executor.map(endless)).value == 100
        assert next(endless) <= 10 + 2 * jobs + 1


def test_unordered_results_pass_a_slow_task(tmp_path):
    def work(task):
        while task == "slow" and not (tmp_path / "go").exists():
            time.sleep(0.01)

    with open_executor(work, jobs=2) as executor:
        outcomes = executor.map(["slow", "fast"], ordered=False)
        assert next(outcomes).task == "fast"
        (tmp_path / "go").touch()
        assert [outcome.task for outcome in outcomes] == ["slow"]


def test_a_killed_worker_is_replaced_and_its_task_retried(tmp_path):
    def work(task):
        first_try = not (tmp_path / task).exists()
        (tmp_path / task).touch()
        if task == "always" or (task == "once" and first_try):
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    with open_executor(work, jobs=2) as executor:
        outcomes = list(executor.map(["once", "always", "never"]))
    assert [outcome.value for outcome in outcomes] == ["once", None, "never"]
    assert isinstance(outcomes[1].error, TaskError)


@pytest.mark.parametrize("forked", [True, False])
def test_busy_workers_die_with_their_parent(forked):
    script = f"""
import os, threading, time
from nerfw.bulk import open_executor
if not {forked}:
    threading.Thread(target=time.sleep, args=(600,)).start()
with open_executor(lambda _: (os.write(2, b"busy\\n"), time.sleep(600)), jobs=2) as executor:
    list(executor.map(range(2)))
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with psutil.Popen(
        [sys.executable, "-c", script], stderr=subprocess.PIPE, env=environment
    ) as parent:
        try:
            assert [parent.stderr.readline() for _ in range(2)] == [b"busy\n"] * 2
            workers = parent.children()
            assert [worker.cmdline() == parent.cmdline() for worker in workers] == [forked] * 2
        finally:
            parent.kill()
        assert parent.stderr.read() == b""  # It ends once no worker holds it open.
