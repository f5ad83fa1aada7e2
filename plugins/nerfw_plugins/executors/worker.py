"""A local worker process: it answers requests from one pipe into another."""

import io
import logging
import os
import pickle
import signal
import sys
from queue import SimpleQueue
from threading import Thread
from typing import IO, NoReturn

from nerfw.native.memory import collect_rarely, keep_freed_memory
from nerfw.plugin import log
from nerfw.plugin.executors import Responder


def send(message: bytes, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve(requests: IO[bytes], responses: IO[bytes], respond: Responder | None = None) -> NoReturn:
    """Answer until the parent ends. Without `respond`, the first message is the work."""
    try:
        _leave_the_terminal()
        collect_rarely()
        keep_freed_memory()
        inbox: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=_listen, args=(requests, inbox), daemon=True).start()
        respond = respond or Responder(inbox.get())
        while True:
            send(respond(inbox.get()), responses)
    finally:
        os._exit(1)  # A forked worker must not return to its parent's code or flush its files.


def _listen(requests: IO[bytes], inbox: SimpleQueue[bytes]) -> NoReturn:
    """The pipe closes when the parent ends, however it ends, and that stops a task under way."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


class _NoTerminal(io.TextIOWrapper):
    def isatty(self) -> bool:
        return False


def _leave_the_terminal() -> None:
    """Ctrl-C, the standard streams and progress belong to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    # On Windows, a library that loads looks at standard input, and hangs if a thread is reading it.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    messages = io.FileIO(2, "w", closefd=False)
    sys.stdout = sys.stderr = _NoTerminal(messages, "utf-8", "backslashreplace", write_through=True)
    log.setLevel(logging.WARNING)


if __name__ == "__main__":
    serve(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
