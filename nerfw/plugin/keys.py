"""64-bit keys that stand for strings and features. They are the same in every process."""

from collections.abc import Sequence

import numpy as np

from nerfw.plugin.arrays import CodePoints, Index, Ints, Keys, bounds_of, kernel


def code_points(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def pack(strings: Sequence[str]) -> tuple[CodePoints, Ints]:
    """Strings as kernels read them: all their code points, and each one's bounds."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    return code_points("".join(strings)), bounds_of(lengths)


def keys_of(strings: Sequence[str]) -> Keys:
    codes, bounds = pack(strings)
    return slice_keys(codes, bounds[:-1], bounds[1:])


@kernel
def mix(key: np.uint64, other: np.uint64) -> np.uint64:
    """One key from two, in order."""
    key = (key ^ (key >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + other + np.uint64(1)
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def slice_key(codes: CodePoints, start: int, end: int, kind: Index) -> np.uint64:
    key = np.uint64(kind)
    for position in range(start, end):
        key = mix(key, np.uint64(codes[position]))
    return key


@kernel
def slice_keys(codes: CodePoints, starts: Ints, ends: Ints) -> Keys:
    keys = np.empty(len(starts), np.uint64)
    for number in range(len(starts)):
        keys[number] = slice_key(codes, starts[number], ends[number], np.int64(0))
    return keys


@kernel
def pair_keys(first: Keys, second: Keys) -> Keys:
    keys = np.empty(len(first), np.uint64)
    for number in range(len(keys)):
        keys[number] = mix(first[number], second[number])
    return keys


def salted(keys: Keys, salt: int) -> Keys:
    """Other keys for the same things, to keep two uses of them apart."""
    return pair_keys(keys, np.full(len(keys), salt % 2**64, np.uint64))


class KeyIndex:
    """Numbers the distinct keys in order of first appearance, and finds them again."""

    def __init__(self, keys: Keys) -> None:
        self._table = np.full(1 << (2 * len(keys)).bit_length(), -1, np.int32)
        self.ids: Ints
        """The number of each key that was given."""
        self.firsts: Ints
        """Where each distinct key first stood."""
        self.keys: Keys
        self.ids, self.firsts, self.keys = _number(np.ascontiguousarray(keys), self._table)

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Keys) -> Ints:
        """The number of each key, or -1."""
        return _find(keys, self.keys, self._table)


@kernel
def _slot(key: np.uint64, distinct: Keys, table: Ints) -> int:
    last = len(table) - 1
    slot = int(np.int64(key) & last)
    while table[slot] >= 0 and distinct[table[slot]] != key:
        slot = (slot + 1) & last
    return slot


@kernel
def _number(keys: Keys, table: Ints) -> tuple[Ints, Ints, Keys]:
    ids = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int64)
    distinct = np.empty(len(keys), np.uint64)
    count = 0
    for position, key in enumerate(keys):
        slot = _slot(key, distinct, table)
        if table[slot] < 0:
            table[slot], firsts[count], distinct[count] = count, position, key
            count += 1
        ids[position] = table[slot]
    return ids, firsts[:count].copy(), distinct[:count].copy()


@kernel
def _find(keys: Keys, distinct: Keys, table: Ints) -> Ints:
    ids = np.empty(len(keys), np.int32)
    for position, key in enumerate(keys):
        ids[position] = table[_slot(key, distinct, table)]
    return ids
