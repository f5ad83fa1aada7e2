"""Annotations kept per sentence, so that folds and subsets of one corpus share them."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from nerfw.io.cache import digest_of
from nerfw.plugin import NerfwError

Words = tuple[str, ...]
Annotations = dict[str, list[str]]
"""One value per word in each layer."""

_SECONDS_TO_WAIT = 600


def read(path: Path, sentences: Iterable[Words]) -> dict[Words, Annotations]:
    with _opened(path) as database:
        return {
            words: msgspec.json.decode(saved)
            for words in sentences
            for (saved,) in database.execute(
                "SELECT annotations FROM sentences WHERE digest = ?", [digest_of(words)]
            )
        }


def write(path: Path, found: Mapping[Words, Annotations]) -> None:
    rows = [(digest_of(words), msgspec.json.encode(each)) for words, each in found.items()]
    with _opened(path) as database:
        database.executemany("INSERT OR IGNORE INTO sentences VALUES (?, ?)", rows)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS sentences (digest TEXT PRIMARY KEY, annotations BLOB)"
            )
            yield database
    except sqlite3.DatabaseError as error:
        raise NerfwError(f"{path}: {error}. If this cache file is damaged, delete it.") from None
