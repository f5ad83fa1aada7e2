"""Keeps what is slow to compute in the folder that the user named."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from nerfw.component import State
from nerfw.io.access import make_folder
from nerfw.io.atomic import atomic_folder, read_folder, write_file
from nerfw.io.locks import locked
from nerfw.io.state import ARRAYS, DATA, checksum, decode_state, encode_state
from nerfw.progress import log

_HASHES = "sha256.json"


def digest_of(data: Any) -> str:
    """A hash of JSON data, whatever the order of its keys."""
    return checksum(msgspec.json.encode(data, order="sorted", enc_hook=str))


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
    if (state := read_folder(folder, _read)) is not None:
        return state
    make_folder(cache)
    with locked(folder.with_name(f"{folder.name}.making")):
        if (state := read_folder(folder, _read)) is None:
            if folder.exists():
                log.warning("The cache entry %s is damaged or old, so it is made again.", folder)
            files = encode_state(state := make())
            hashes = {file_name: checksum(content) for file_name, content in files.items()}
            with atomic_folder(folder) as draft:
                for file_name, content in (files | {_HASHES: msgspec.json.encode(hashes)}).items():
                    write_file(draft / file_name, [content])
    return state


def _read(folder: Path) -> State | None:
    """An entry's state, if every file is there and matches its hash."""
    try:
        hashes = msgspec.json.decode((folder / _HASHES).read_bytes(), type=dict[str, str])
        files = {name: (folder / name).read_bytes() for name in (DATA, ARRAYS) if name in hashes}
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    whole = DATA in files and hashes == {name: checksum(files[name]) for name in files}
    return decode_state(files) if whole else None
