"""Tells whether notes are like a model's training text, with no knowledge of any language.

The commonest words of a text make up much of any other text in its language, whatever the
subject, and very little of one in another. So a model keeps its commonest words, and the share of
a typical training passage that they make up. A passage with under 30% of that is unlike.
"""

import re
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from nerfw.data import Document
from nerfw.folder import CommonWords, Training
from nerfw.plugin import Batch
from nerfw.plugin.privacy import Privacy

_WORD = re.compile(r"[^\W\d_]+")
_WORDS_KEPT, _LEAST_COUNT = 50, 10
_PASSAGE_CHARACTERS, _LEAST_WORDS = 600, 25
_UNLIKE = 0.3
_LEAST_SHARE = 0.15
"""Below this, as in a script without spaces, the words say too little about a passage."""


def common_words(batch: Batch, privacy: Privacy) -> CommonWords | None:
    """What a model keeps of its training text, if that is enough to judge other text by."""
    lower = batch.layer("lower")
    counts = np.bincount(lower.ids, minlength=len(lower.values))
    in_several_notes = privacy.shared(batch, lower.ids.astype(np.uint64), np.arange(len(batch)))
    candidates = [
        (-counts[number], lower.values[number])
        for number in in_several_notes.tolist()
        if counts[number] >= _LEAST_COUNT and _WORD.fullmatch(lower.values[number])
    ]
    words = sorted(word for _, word in sorted(candidates)[:_WORDS_KEPT])
    share = median(_shares(batch.documents, words, 200) or [0.0])
    return CommonWords(words, round(share, 2)) if share >= _LEAST_SHARE else None


def count_unlike(documents: Sequence[Document], training: Training | None) -> tuple[int, int]:
    """How many of a few sampled passages are unlike the training text, and how many there are."""
    if not (training and (common := training.common)):
        return 0, 0
    shares = _shares(documents, common.words, 8)
    return sum(share < _UNLIKE * common.share for share in shares), len(shares)


def unlike_share(unlike: int, sampled: int) -> float:
    """Their share, or 0 if it could be chance: a table or a list of drugs is unlike any prose."""
    share = unlike / max(sampled, 1)
    return share if share > 0.5 or (share >= 0.2 and unlike >= 4) else 0.0


def unlike_warning(share: float) -> str:
    return (
        f"About {round(share, 1):.0%} of the text is unlike what the model was trained on, so its "
        "entities may be wrong. Is it in another language?"
    )


def _shares(documents: Sequence[Document], words: Sequence[str], most: int) -> list[float]:
    """For each sampled passage, the share of its words that are among `words`."""
    is_common = frozenset(words).__contains__
    passages = (_WORD.findall(passage.lower()) for passage in _passages(documents, most))
    return [
        sum(map(is_common, passage)) / len(passage)
        for passage in passages
        if len(passage) >= _LEAST_WORDS
    ]


def _passages(documents: Sequence[Document], most: int) -> Iterator[str]:
    """Evenly spaced parts of the texts in a row, so that short notes are judged together."""
    text = " ".join(document.text for document in documents)
    step = max(_PASSAGE_CHARACTERS, len(text) // most)
    margin = (step - _PASSAGE_CHARACTERS) // 2
    return (text[start : start + _PASSAGE_CHARACTERS] for start in range(margin, len(text), step))
