"""Makes a fork wait until no other thread is in the middle of a batch.

A child has only the thread that forked. A lock that another thread held would never be released
there, and tagging takes several that are not ours: numba's, import's and `cached_property`'s.
"""

import os
from threading import Condition, get_ident

_LONGEST_WAIT = 60  # Seconds. The batch may itself be waiting for the thread that forks.


class _Gate:
    def __init__(self) -> None:
        self._changed = Condition()
        self._busy: list[int] = []
        self._forks = 0

    def __enter__(self) -> None:
        # A thread adds itself and then looks for forks; a fork counts itself and then looks for
        # threads. One always sees the other, so the lock is needed only when they meet.
        self._busy.append(thread := get_ident())
        if self._forks and self._busy.count(thread) == 1:
            with self._changed:
                self.__exit__()
                self._changed.wait_for(lambda: not self._forks)
                self._busy.append(thread)

    def __exit__(self, *_: object) -> None:
        self._busy.remove(get_ident())
        if self._forks:
            with self._changed:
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


def no_forks() -> _Gate:
    """A block of work that any number of threads may be in, and that a fork waits for."""
    return _gate


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_gate.before_fork, after_in_parent=_gate.in_parent, after_in_child=_gate.in_child
    )
