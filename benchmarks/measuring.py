"""Times a call, or a whole command with its peak memory."""

import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

NERFW = Path(sys.executable).with_name("nerfw")

# A child's peak starts from its parent's size, so a small process stands in between.
_GO_BETWEEN = """import resource, subprocess, sys, time
with open(sys.argv[1], "rb") as stdin, open(sys.argv[2], "wb") as stdout:
    start = time.perf_counter()
    subprocess.run(sys.argv[3:], stdin=stdin, stdout=stdout, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*command, stdin=os.devnull, stdout=os.devnull):
    arguments = [sys.executable, "-S", "-c", _GO_BETWEEN, *map(str, (stdin, stdout, *command))]
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def timed(work, *arguments, clock=perf_counter, **keywords):
    """The result of a call, and its seconds."""
    start = clock()
    return work(*arguments, **keywords), clock() - start


def best_seconds(work, *arguments):
    return min(timed(work, *arguments)[1] for _ in range(3))
