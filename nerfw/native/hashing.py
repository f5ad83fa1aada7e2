"""64-bit hashes that stand for strings and features. They are the same in every process."""

from codecs import utf_32_le_encode
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from nerfw.native.arrays import CodePoints, Hashes, Index, Ints
from nerfw.native.compiling import kernel


def code_points(text: str) -> CodePoints:
    return np.frombuffer(utf_32_le_encode(text, "surrogatepass")[0], np.uint32)


def pack(strings: Sequence[str]) -> tuple[CodePoints, Ints]:
    """Strings as kernels read them: all their code points, and each one's bounds."""
    bounds = np.fromiter(accumulate(map(len, strings), initial=0), np.int64, len(strings) + 1)
    return code_points("".join(strings)), bounds


def hashes_of(strings: Sequence[str]) -> Hashes:
    codes, bounds = pack(strings)
    return slice_hashes(codes, bounds[:-1], bounds[1:])


@kernel
def mix(hashed: np.uint64, other: np.uint64) -> np.uint64:
    """One hash from two, in order."""
    hashed = (
        (hashed ^ (hashed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + other + np.uint64(1)
    )
    hashed = (hashed ^ (hashed >> np.uint64(32))) * np.uint64(0x94D049BB133111EB)
    return hashed ^ (hashed >> np.uint64(31))


@kernel
def slice_hash(codes: CodePoints, start: int, end: int, kind: Index) -> np.uint64:
    hashed = np.uint64(kind)
    for position in range(start, end):
        hashed = mix(hashed, np.uint64(codes[position]))
    return hashed


@kernel
def slice_hashes(codes: CodePoints, starts: Ints, ends: Ints) -> Hashes:
    hashes = np.empty(len(starts), np.uint64)
    for number in range(len(starts)):
        hashes[number] = slice_hash(codes, starts[number], ends[number], np.int64(0))
    return hashes


@kernel
def pair_hashes(first: Hashes, second: Hashes) -> Hashes:
    hashes = np.empty(len(first), np.uint64)
    for number in range(len(hashes)):
        hashes[number] = mix(first[number], second[number])
    return hashes


def namespaced(hashes: Hashes, salt: int) -> Hashes:
    """Other hashes for the same things, to keep two uses of them apart."""
    return _mixed_with(hashes, np.uint64(salt % 2**64))


@kernel
def _mixed_with(hashes: Hashes, other: np.uint64) -> Hashes:
    mixed = np.empty(len(hashes), np.uint64)
    for number in range(len(mixed)):
        mixed[number] = mix(hashes[number], other)
    return mixed


class HashTable:
    """Numbers the distinct hashes in order of first appearance, and finds them again."""

    def __init__(self, hashes: Hashes) -> None:
        self.slots = np.empty(1 << (2 * len(hashes)).bit_length(), np.int32)
        """The number of the hash in each slot, or -1. A kernel looks one up with `slot_of`."""
        self.ids: Ints
        """The number of each hash that was given."""
        self.firsts: Ints
        """Where each distinct hash first stood."""
        self.hashes: Hashes
        self.ids, self.firsts, self.hashes = _number(np.ascontiguousarray(hashes), self.slots)

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: Hashes) -> Ints:
        """The number of each hash, or -1."""
        return _find(hashes, self.hashes, self.slots)


@kernel
def slot_of(hashed: np.uint64, distinct: Hashes, table: Ints) -> int:
    last = len(table) - 1
    slot = int(np.int64(hashed) & last)
    while table[slot] >= 0 and distinct[table[slot]] != hashed:
        slot = (slot + 1) & last
    return slot


@kernel
def _number(hashes: Hashes, table: Ints) -> tuple[Ints, Ints, Hashes]:
    ids = np.empty(len(hashes), np.int32)
    firsts = np.empty(len(hashes), np.int64)
    distinct = np.empty(len(hashes), np.uint64)
    count = 0
    table.fill(-1)
    for position, hashed in enumerate(hashes):
        slot = slot_of(hashed, distinct, table)
        if table[slot] < 0:
            table[slot], firsts[count], distinct[count] = count, position, hashed
            count += 1
        ids[position] = table[slot]
    return ids, firsts[:count].copy(), distinct[:count].copy()


@kernel
def _find(hashes: Hashes, distinct: Hashes, table: Ints) -> Ints:
    ids = np.empty(len(hashes), np.int32)
    for position, hashed in enumerate(hashes):
        ids[position] = table[slot_of(hashed, distinct, table)]
    return ids
