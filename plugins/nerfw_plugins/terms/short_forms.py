"""Where the abbreviations that a note defines stand in it."""

import numpy as np

from nerfw.native.arrays import bounds_of, ranges
from nerfw.native.hashing import pair_hashes
from nerfw.plugin import Batch
from nerfw.terms.abbreviations import definitions
from nerfw.terms.matcher import Matcher, Matches, token_hashes

_LONGEST = 5
"""In tokens, as in "25-OH-D"."""


def short_forms(batch: Batch) -> Matches | None:
    """Each use of a whole abbreviation. In place of a phrase, it has its long form's end."""
    if not (defined := definitions(batch)):
        return None
    brackets = np.array([definition.end for definition in defined])
    lengths = (
        np.array([_end(batch, bracket, short) for short, _, bracket in defined]) - brackets - 1
    )
    in_note = pair_hashes(token_hashes(batch, "word"), batch.document_ids.astype(np.uint64))
    matcher = Matcher.of_hashes(in_note[ranges(brackets + 1, lengths)], bounds_of(lengths))
    uses = matcher.find(in_note, batch.sentence_bounds)
    return uses._replace(phrases=brackets[uses.phrases])


def _end(batch: Batch, bracket: int, short: int) -> int:
    """An abbreviation goes on through the tokens that touch it, as in "CCl4"."""
    layer, end = batch.layer("word"), short + 1
    stop = min(batch.sentence_bounds[batch.sentence_ids[short] + 1], bracket + 1 + _LONGEST)
    for token in range(short + 1, stop):
        word = layer.values[layer.ids[token]]
        if batch.starts[token] > batch.ends[token - 1] or not (word.isalnum() or word == "-"):
            break
        end = end if word == "-" else token + 1
    return end
