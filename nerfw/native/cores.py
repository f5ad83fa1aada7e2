"""How many cores this process may really use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path, PurePosixPath

_CGROUPS, _MEMBERSHIPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available_cores() -> int:
    """The cores that the process is allowed on, or a container's CPU quota if that is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *_quotas(_CGROUPS, _MEMBERSHIPS)])


@cache
def _quotas(root: Path, memberships: Path) -> list[int]:
    """Each CPU quota of the process's control groups, in cores, rounded up."""
    quotas = []
    for group in _control_groups(root, memberships):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:  # Versions 2 and 1.
            with suppress(OSError, ValueError):  # No quota is written as "max" or -1.
                fields = " ".join((group / name).read_text("ascii") for name in names).split()
                quota, period = map(int, fields)
                quotas += [ceil(quota / period)] if quota > 0 else []
    return quotas


def _control_groups(root: Path, memberships: Path) -> Iterator[Path]:
    """A parent's quota binds too, and inside a container the root is the container's group."""
    with suppress(OSError, ValueError):  # Not Linux.
        for line in memberships.read_text("utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                yield from (root / controllers / path for path in (group, *group.parents))
