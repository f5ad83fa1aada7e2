"""Worker processes on this machine.

The standard library's pools either hang or fail every task when one worker is killed, outlive a
killed parent, and run the user's script again in each worker. loky's workers outlive a killed
parent too, and each loads the model for itself.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from threading import Lock
from typing import IO, NamedTuple, Self

from nerfw.plugin import RemoteExecutor
from nerfw.plugin.executors import Responder, WorkerLostError
from nerfw_plugins.executors import worker

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class _Worker(NamedTuple):
    requests: IO[bytes]
    responses: IO[bytes]
    kill: Callable[[], None]


class Processes(RemoteExecutor):
    """Workers are forked where that is safe, and otherwise started when first needed."""

    def __enter__(self) -> Self:
        self._lock, self._open = Lock(), True
        self._workers: set[_Worker] = set()
        self._idle: SimpleQueue[_Worker | None] = SimpleQueue()  # None is room for a new one.
        for _ in range(self.jobs):
            self._idle.put(self._fork() if _has_one_thread() else None)
        return self

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        with self._lock:
            self._open = False
        for running in list(self._workers):
            self._end(running)

    def slots(self) -> int:
        return self.jobs

    def ask(self, request: bytes) -> bytes:
        chosen = self._idle.get()
        try:
            if chosen is None:
                chosen = self._spawn()
                worker.send(self._pickled_work, chosen.requests)
            worker.send(request, chosen.requests)
            response: bytes = pickle.load(chosen.responses)
            return response
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            if chosen is None:
                raise
            self._end(chosen)
            chosen = None
            raise WorkerLostError from None
        finally:
            self._idle.put(chosen)

    @cached_property
    def _pickled_work(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self.work))

    def _fork(self) -> _Worker:
        """Such a worker starts at once, and shares the memory of all that is loaded."""
        (their_requests, requests), (responses, their_responses) = _pipe(), _pipe()
        pid = os.fork()
        if not pid:
            for pipe in requests, *(other.requests for other in self._workers):
                pipe.close()
            worker.serve(their_requests, their_responses, Responder(self.work))
        their_requests.close()
        their_responses.close()

        def kill() -> None:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

        return self._add(_Worker(requests, responses, kill))

    def _spawn(self) -> _Worker:
        with self._lock:
            if not self._open:
                raise WorkerLostError
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )
            assert process.stdin and process.stdout

            def kill() -> None:
                process.kill()
                process.wait()

            return self._add(_Worker(process.stdin, process.stdout, kill))

    def _add(self, started: _Worker) -> _Worker:
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # If a whole message fits, neither end waits for the other.
                for pipe in started.requests, started.responses:
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
        self._workers.add(started)
        return started

    def _end(self, ended: _Worker) -> None:
        with self._lock:
            if ended in self._workers:
                self._workers.remove(ended)
                ended.kill()
                ended.responses.close()
                with suppress(OSError):  # Half of a request may be left in the buffer.
                    ended.requests.close()


def _has_one_thread() -> bool:
    """Only then is it safe to fork. Threads of C libraries and of CUDA count too."""
    return sys.platform == "linux" and len(list(Path("/proc/self/task").glob("*"))) == 1


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
