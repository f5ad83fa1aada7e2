"""The record, beside an output, of which notes it holds. It has only hashes and sizes.

It is written before the output that it describes, and keeps the record before it too. Wherever a
run is killed, one of the two has the output's checksum.
"""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from zlib import crc32

import msgspec
from msgspec import Struct

from nerfw.data import Document
from nerfw.errors import NerfwError
from nerfw.io.atomic import write_file
from nerfw.io.sources import Source
from nerfw.progress import log

ID_BYTES = 10
"""A note's key is this much of its id's hash, then as much of its content's."""
_BLOCK = 1 << 20


class Seen(Struct):
    """One version of an output."""

    run: dict[str, str]
    """`TaggingRun.identity`."""
    keys: list[bytes] = []
    """Each note's key, in the output's order."""
    extents: list[int] = []
    """How much of the output each note takes up."""
    files: dict[bytes, tuple[int, int]] = {}
    """By a hash of an input file's path, size and times: its notes' bounds among `keys`."""
    size: int = -1
    checksum: int = 0
    """The CRC-32 of the output, uncompressed. `size` is its length."""

    def measure(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Pass the output on, and take its size and checksum."""
        self.size = self.checksum = 0
        for chunk in chunks:
            self.size, self.checksum = self.size + len(chunk), crc32(chunk, self.checksum)
            yield chunk


def id_key(name: str) -> bytes:
    return sha256(name.encode(errors="surrogatepass")).digest()[:ID_BYTES]


def note_key(document: Document) -> bytes:
    content = sha256(document.text.encode(errors="surrogatepass"))
    content.update(repr((document.meta, document.tokens, document.entities)).encode())
    return id_key(document.id) + content.digest()[:ID_BYTES]


def path_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.seen")


def blocks(output: Path) -> Iterator[bytes]:
    """An output's bytes, uncompressed."""
    with Source(output).open() as file:
        while block := file.read(_BLOCK):
            yield block


def read_seen(output: Path, run: Mapping[str, str]) -> Seen:
    """The record of the output as it is now, if this run may add to it."""
    path, found = path_of(output), Seen(dict(run))
    if not output.exists() or not (path.exists() or output.stat().st_size):
        if path.exists():
            log.info("%s is gone, so every note is tagged again.", output)
        return found
    fix = "Name a new output, or delete this one to tag every note that is still in the input."
    try:
        versions = msgspec.msgpack.decode(_verified(path.read_bytes()), type=list[Seen])
    except FileNotFoundError:
        raise NerfwError(f"{output} has no {path.name}, which --only-new keeps. {fix}") from None
    except msgspec.DecodeError:
        raise NerfwError(f"{path} is damaged, so {output} cannot be added to. {fix}") from None
    for _ in found.measure(blocks(output)):
        pass
    for seen in versions:
        if (seen.size, seen.checksum) == (found.size, found.checksum):
            if changed := [name for name in run if run[name] != seen.run.get(name)]:
                what = " and the ".join(changed)
                raise NerfwError(f"The {what} changed since {output} was begun. {fix}")
            return seen
    raise NerfwError(f"{output} was changed by something else, so it cannot be added to. {fix}")


def write_seen(output: Path, versions: Iterable[Seen]) -> None:
    """Keep these versions, the newest first."""
    content = msgspec.msgpack.encode([seen for seen in versions if seen.size >= 0])
    write_file(path_of(output), [content, crc32(content).to_bytes(4)])


def _verified(content: bytes) -> bytes:
    return content[:-4] if crc32(content[:-4]).to_bytes(4) == content[-4:] else b""
