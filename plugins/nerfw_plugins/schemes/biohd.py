"""BIOHD: `H` marks pieces that several entities share, and `D` the other pieces.

It cannot tell two independent discontinuous entities in a sentence apart. The score of a joined
entity is the probability of its pieces' tags, since what they join into depends on the others.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from nerfw.chain.spans import Spans, TokenFragment
from nerfw.chain.tagset import BIO, Chain, Sentences
from nerfw.native.arrays import Ints
from nerfw.plugin import Batch
from nerfw_plugins.schemes.flat import Bio
from nerfw_plugins.schemes.levels import levels_of

WHOLE, HEAD, DISJOINT = range(3)


class HeadChain(Chain):
    """Tags for shared heads and unshared pieces, which it joins within a sentence."""

    def join(self, fragments: Spans, batch: Sentences) -> Spans:
        whole = fragments.fragments[:, 2] == WHOLE
        joined = [
            (label, pieces)
            for label, group in _by_sentence(fragments[~whole], batch)
            for pieces in _entities([piece for (piece,) in group])
        ]
        return Spans.concatenate([fragments[whole], Spans.of(joined)])


def _entities(pieces: list[TokenFragment]) -> list[list[TokenFragment]]:
    heads = [piece for piece in pieces if piece[2] == HEAD]
    others = [piece for piece in pieces if piece[2] == DISJOINT]
    return [sorted([head, other]) for head in heads for other in others] or [pieces]


def _by_sentence(
    spans: Spans, batch: Sentences
) -> Iterable[tuple[int, list[tuple[TokenFragment, ...]]]]:
    groups = defaultdict(list)
    sentences = batch.sentence_ids[spans.starts].tolist()
    for sentence, (label, pieces) in zip(sentences, spans.tolist(), strict=True):
        groups[sentence, label].append(pieces)
    return [(label, group) for (_, label), group in groups.items()]


def _pieces(entities: list[tuple[TokenFragment, ...]]) -> Iterator[TokenFragment]:
    """Cut up the discontinuous entities of a sentence, and those that share tokens with them."""
    covered = [
        {token for start, end, _ in entity for token in range(start, end)} for entity in entities
    ]
    pairs = zip(covered, entities, strict=True)
    discontinuous = set().union(*(tokens for tokens, entity in pairs if len(entity) > 1))
    uses = Counter(token for tokens in covered if tokens & discontinuous for token in tokens)
    in_order = enumerate(sorted(uses))
    for (_, shared), run in groupby(in_order, lambda at: (at[1] - at[0], uses[at[1]] > 1)):
        run_tokens = [token for _, token in run]
        yield run_tokens[0], run_tokens[-1] + 1, HEAD if shared else DISJOINT


class Biohd(Bio):
    """One `HeadChain`."""

    def chain(self) -> Chain:
        roles = {WHOLE: "", HEAD: "H", DISJOINT: "D"}
        return HeadChain(self.labels, range(len(self.labels)), BIO, roles)

    def write(self, spans: Spans, batch: Batch) -> Sequence[Ints]:
        pieces = Spans.of(
            (label, [piece])
            for label, group in _by_sentence(spans, batch)
            for piece in _pieces(group)
        )
        free = np.ones((1, len(batch)), bool)
        placed = [kind[levels_of(kind, free) == 0] for kind in (pieces, spans[spans.sizes == 1])]
        return [self.chains[0].write(Spans.concatenate(placed), len(batch))]
