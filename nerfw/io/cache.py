"""Keeps what is slow to compute in the folder that the user named."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from safetensors import SafetensorError

from nerfw.component import State
from nerfw.io.atomic import atomic_file
from nerfw.io.state import ARRAYS, DATA, decode_state, encode_state
from nerfw.progress import log


def digest_of(data: Any) -> str:
    """A hash of JSON data, whatever the order of its keys."""
    return sha256(msgspec.json.encode(data, order="sorted", enc_hook=str)).hexdigest()


def cached(
    cache: Path | None, name: str, key: Callable[[], Any], make: Callable[[], State]
) -> State:
    """Read a state from the cache, or make it and keep it there.

    `key` gives, as JSON data, all that the state depends on. It is only called if there is a
    cache. A process that wants a state which another is making waits for it.
    """
    if cache is None:
        return make()
    folder = cache / f"{name}-{digest_of(key())[:32]}"
    if (state := _read(folder)) is not None:
        return state
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if (state := _read(folder)) is None:
            state = make()
            for part, content in encode_state(state).items():
                with atomic_file(folder / part) as file:
                    file.write(content)
    return state


def _read(folder: Path) -> State | None:
    try:
        names = [name for name in (DATA, ARRAYS) if (folder / name).exists()]
        files = {name: (folder / name).read_bytes() for name in names}
        return decode_state(files) if DATA in files else None
    except (msgspec.DecodeError, SafetensorError):
        log.warning("The cache entry %s is damaged, so it is made again.", folder)
        (folder / DATA).unlink(missing_ok=True)
        return None
