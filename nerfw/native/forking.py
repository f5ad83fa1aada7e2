"""Makes a fork wait until no other thread is in the middle of a batch.

A child has only the thread that forked. A lock that another thread held would never be released
there, and tagging takes several that are not ours: numba's, import's and `cached_property`'s.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident

_LONGEST_WAIT = 60  # Seconds. The batch may itself be waiting for the thread that forks.


class _Gate:
    def __init__(self) -> None:
        self._changed = Condition()
        self._busy: list[int] = []
        self._forks = 0

    @contextmanager
    def no_forks(self) -> Iterator[None]:
        thread = get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._forks or thread in self._busy)
            self._busy.append(thread)
        try:
            yield
        finally:
            with self._changed:
                self._busy.remove(thread)
                self._changed.notify_all()

    def before_fork(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: {*self._busy} <= {get_ident()}, _LONGEST_WAIT)

    def in_parent(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()

    def in_child(self) -> None:
        self._changed, self._forks = Condition(), 0
        self._busy = [thread for thread in self._busy if thread == get_ident()]


_gate = _Gate()
no_forks = _gate.no_forks
"""A block of work that any number of threads may be in, and that a fork waits for."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_gate.before_fork, after_in_parent=_gate.in_parent, after_in_child=_gate.in_child
    )
