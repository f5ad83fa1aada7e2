"""Makes up for the recall that a label loses when only a little of the text was searched for it.

Beside a large corpus that lacks the label, the model is regularised and tempered for a large
corpus, but it has few examples of that label. So the label's opening tags get

    boost = most · (1 - coverage) · max(0, 1 - √(its entities / _AMPLE))

which is 0 if the label was looked for everywhere, or has many entities.
"""

from collections import Counter
from math import sqrt
from typing import Any

import numpy as np

from nerfw.plugin import Batch, Floats, Scheme

_AMPLE = 3000


def scarcity(entities: int) -> float:
    """From 1, with no entities to learn from, to 0."""
    return 1 - sqrt(min(entities / _AMPLE, 1))


def tag_boosts(scheme: Scheme[Any], train: Batch, members: int) -> Floats:
    """(tags of all chains,), to add to each token's emissions."""
    counts = Counter(entity.label for document in train.documents for entity in document.entities)
    scarcities = np.array([scarcity(counts[label]) for label in scheme.labels])
    most = 2.5 if members == 1 else 0.75  # A network generalises, and so misses fewer.
    by_label = most * (1 - scheme.coverage(train)) * scarcities
    boosts = np.zeros(scheme.tag_bounds[-1], np.float32)
    for chain, first in zip(scheme.chains, scheme.tag_bounds, strict=False):
        for label in np.flatnonzero(by_label):
            opening = chain.tags_of(np.arange(len(by_label)) == label) & chain.may_start
            boosts[first + np.flatnonzero(opening)] = by_label[label]
    return boosts
