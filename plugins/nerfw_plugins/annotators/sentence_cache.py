"""Annotations kept per sentence, so that folds and subsets of one corpus share them."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeVar
from zlib import crc32

import msgspec

from nerfw.io.access import PRIVATE_FILE, make_folder
from nerfw.io.cache import digest_of
from nerfw.plugin import NerfwError, log

Result = TypeVar("Result")
Sentence = tuple[str, ...]
Annotations = dict[str, list[str]]
"""One value per word in each layer."""

_SECONDS_TO_WAIT = 600


def read(path: Path, sentences: Iterable[Sentence]) -> dict[Sentence, Annotations]:
    """The annotations that the cache has. Damaged ones count as missing."""
    query = "SELECT CAST(annotations AS BLOB), checksum FROM checked_sentences WHERE digest = ?"
    digests = {digest_of(words): words for words in sentences}
    return _transact(
        path,
        lambda database: {
            words: msgspec.json.decode(saved)
            for digest, words in digests.items()
            for saved, checksum in database.execute(query, [digest])
            if saved and checksum == _checksum(digest, saved)
        },
    )


def write(path: Path, found: Mapping[Sentence, Annotations]) -> None:
    rows = []
    for words, annotations in found.items():
        digest, saved = digest_of(words), msgspec.json.encode(annotations)
        rows.append((digest, saved, _checksum(digest, saved)))
    insert = "INSERT OR REPLACE INTO checked_sentences VALUES (?, ?, ?)"
    _transact(path, lambda database: database.executemany(insert, rows))


def _checksum(digest: str, saved: bytes) -> int:
    return crc32(digest.encode() + saved)


def _transact(path: Path, work: Callable[[sqlite3.Connection], Result]) -> Result:
    make_folder(path.parent)

    def attempt() -> Result:
        path.touch(PRIVATE_FILE)
        with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS checked_sentences "
                "(digest TEXT PRIMARY KEY, annotations BLOB, checksum INTEGER)"
            )
            return work(database)

    try:
        return attempt()
    except sqlite3.OperationalError as error:
        raise NerfwError(
            f"{path}: {error}. This cache needs room, and a file system with locks. Choose another "
            "folder for --cache."
        ) from None
    except sqlite3.DatabaseError:
        log.warning("The cache file %s is damaged, so it is made again.", path)
        path.unlink(missing_ok=True)
        return attempt()
