"""A chain for entities of two fragments.

A group is a run of tags other than `O`: left pieces, then right pieces, with fillers in between.
Each left piece makes an entity with each right piece of its own group, and with no other:

    the aortic root and ascending aorta are dilated
    O   LB     LI   LG  LB        LI    LG  RB-Problem
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from nerfw.chain.spans import Spans, TokenFragment
from nerfw.chain.tagset import BIO, Chain, Sentences
from nerfw.native.arrays import Ints

LEFT, RIGHT = 1, 2
_FOLLOWERS = {
    "O": ("O", "LB"),
    "LB": ("LI", "LG"),
    "LI": ("LI", "LG"),
    "LG": ("LG", "LB", "RB"),
    "RB": ("RI", "RG", "O"),
    "RI": ("RI", "RG", "O"),
    "RG": ("RG", "RB"),
}


@dataclass
class PairGroup:
    """Discontinuous entities of one label: each left fragment with each right one."""

    label: int
    lefts: set[TokenFragment] = field(default_factory=set)
    rights: set[TokenFragment] = field(default_factory=set)

    @property
    def pieces(self) -> list[TokenFragment]:
        return [*sorted(self.lefts), *sorted(self.rights)]

    @property
    def size(self) -> int:
        return len(self.lefts) * len(self.rights)

    def has_gaps(self) -> bool:
        return all(one[1] < other[0] for one, other in pairwise(self.pieces))


class PairChain(Chain):
    """Tags for runs of left fragments and then right ones, with gaps between them."""

    def __init__(self, labels: Sequence[str], held: Sequence[int]) -> None:
        super().__init__(labels, held, BIO, {LEFT: "L", RIGHT: "R"}, ("LG", "RG"))
        kinds = np.array([tag[:2] for tag in self.tags])
        self.allowed = np.array([np.isin(kinds, _FOLLOWERS[kind]) for kind in kinds])
        self.may_start, self.may_end = self.allowed[0], self.allowed[:, 0]
        self.in_gaps[0] = False

    def tag_name(self, prefix: str, label: str) -> str:
        """Examples are few, so labels pool them: only a right piece's first tag has the label."""
        return super().tag_name(prefix, label) if prefix == "RB" else prefix

    def write(self, fragments: Spans, length: int) -> Ints:
        """Larger groups go first, and one that would touch another is left out."""
        groups = [group for group in groups_of(fragments) if group.label in self._held]
        tags = np.zeros(length, np.int32)
        for group in sorted(groups, key=lambda group: -group.size):
            pieces = group.pieces
            start, end = pieces[0][0], pieces[-1][1]
            if not tags[max(start - 1, 0) : end + 1].any():
                for first, stop, role in pieces:
                    tags[first], _, tags[first + 1 : stop], _ = self.spellings[group.label, role]
                    tags[stop:end] = self.numbers["LG" if role == LEFT else "RG"]
        return tags

    def join(self, fragments: Spans, batch: Sentences) -> Spans:
        entities: list[tuple[int, Sequence[TokenFragment]]] = []
        lefts: list[TokenFragment] = []
        previous_role = RIGHT
        for label, (piece,) in fragments.tolist():
            if piece[2] == RIGHT:
                entities += [(label, (left, piece)) for left in lefts]
            else:
                lefts = [*lefts, piece] if previous_role == LEFT else [piece]
            previous_role = piece[2]
        return Spans.of(entities)


def groups_of(spans: Spans) -> list[PairGroup]:
    """Group the two-fragment spans so that every pair in a group is one of them."""
    partners: dict[tuple[int, TokenFragment], set[TokenFragment]] = defaultdict(set)
    for label, (left, right) in spans[spans.sizes == 2].tolist():
        partners[label, (left[0], left[1], LEFT)].add((right[0], right[1], RIGHT))
    groups: list[PairGroup] = []
    latest: dict[tuple[int, frozenset[TokenFragment]], PairGroup] = {}
    for (label, left), rights in partners.items():
        group = PairGroup(label, {left})
        for right in sorted(rights):
            if PairGroup(label, {left}, {*group.rights, right}).has_gaps():
                group.rights.add(right)
        same = latest.get((label, frozenset(group.rights)))
        if same and PairGroup(label, {*same.lefts, left}, same.rights).has_gaps():
            same.lefts.add(left)
        elif group.rights:
            latest[label, frozenset(group.rights)] = group
            groups.append(group)
    return groups
