"""Hashed features of each entity in its sentence. Saved weights depend on every template here."""

import numpy as np

from nerfw.native.arrays import Hashes, Ints
from nerfw.native.compiling import kernel, kernel_helper
from nerfw.native.hashing import mix
from nerfw_plugins.stages.context.layout import SentenceLayout
from nerfw_plugins.stages.context.syntax import (
    CLOSE,
    COLON,
    COMMA,
    CONTENT,
    FILLER,
    NO_CUE,
    OPEN,
    OR,
    PREPOSITION,
    STOP,
    CueLexicon,
)

# Templates.
LEFT, INSIDE, RIGHT = range(3)
_LEFT_AT, _RIGHT_AT, _LEFT_PAIR, _RIGHT_PAIR, _EDGE, _LABEL, _LAYOUT = range(3, 10)
_NEIGHBOUR, _RULE, _NEAR_CUE, _CUE_WITH_LABEL, _CUE_PATH, _PATH, _GOVERNOR = range(10, 17)

# What a path has passed, and which way it leads.
_SEPARATOR, _PREPOSITION, _VERB, _MARK, _ENTITY = (1 << bit for bit in range(5))
_LEFTWARDS, _RIGHTWARDS = 0, 512

_LEFT_WINDOW, _RIGHT_WINDOW, _INSIDE_WINDOW, _PAIR_WINDOW, _NEIGHBOURS = 40, 12, 12, 8, 4


@kernel_helper
def feature(template: int, detail: int, value: np.uint64) -> np.uint64:
    return mix(np.uint64(template * 1024 + detail), value)


@kernel
def word_features(words: Hashes) -> Hashes:
    """(words, 3): if any feature that is kept reads a word, so does one of these."""
    features = np.empty((len(words), 3), np.uint64)
    for number in range(len(words)):
        for template in (LEFT, INSIDE, RIGHT):
            features[number, template] = feature(template, 0, words[number])
    return features


@kernel_helper
def _bucket(distance: int) -> int:
    """0, 1, 2-3, 4-7, 8-15 and so on."""
    bucket = 0
    while distance > 0:
        distance, bucket = distance >> 1, bucket + 1
    return bucket


@kernel
def entity_features(
    spans: Ints,
    labels: Hashes,
    spellings: Hashes,
    sections: Hashes,
    sentences: SentenceLayout,
    matches: Ints,
    cues: Ints,
    lexicon: CueLexicon,
) -> tuple[Hashes, Ints]:
    """The hashes and `indptr` of a CSR matrix with a row per entity.

    `labels` is (entities,) and `sections` is (kinds,). `spellings` is (3, tokens): each word, its
    stem and its prefix. The rest is as in `Findings`.
    """
    words, stems, prefixes = spellings[0], spellings[1], spellings[2]
    bounds, attributes = sentences.bounds, cues.shape[1]
    most = 5 * (_LEFT_WINDOW + _RIGHT_WINDOW) + _INSIDE_WINDOW + 100 + 14 * attributes
    hashes, indptr = np.empty(most * len(spans), np.uint64), np.zeros(len(spans) + 1, np.int64)
    roles, phrases = np.zeros(len(words), np.int64), np.zeros(len(words), np.int64)
    wordings = np.zeros(len(words), np.uint64)  # Each phrase's hash, at its first token.
    for match in range(len(matches)):
        first, phrase = matches[match, 0], matches[match, 2]
        phrases[first] = phrase
        for token in range(first, matches[match, 1]):
            roles[token] = lexicon.roles[phrase]
            wordings[first] = mix(wordings[first], words[token])
    syntax = roles, phrases, wordings
    widest = np.zeros(len(words), np.int64)  # The size of the widest entity at each token.
    openers = np.zeros(len(words), np.uint64)  # The label of an entity that starts at each token.
    for entity in range(len(spans)):
        start, end = spans[entity, 0], spans[entity, 1]
        if start < end:
            openers[start] = labels[entity]
        for token in range(start, end):
            widest[token] = max(widest[token], end - start)
    # What a sentence's list is headed by, such as "Exclusion criteria:".
    headings = np.zeros(len(bounds), np.uint64)
    for sentence in range(1, len(bounds) - 1):
        last = bounds[sentence] - 1
        if sentences.breaks[sentence] < sentences.breaks[0]:
            is_heading = roles[last] == COLON and last > bounds[sentence - 1]
            headings[sentence] = words[last - 1] if is_heading else headings[sentence - 1]
    sentence = 0
    for entity in range(len(spans)):
        start, end, label = spans[entity, 0], spans[entity, 1], labels[entity]
        found = [feature(_LABEL, 0, np.uint64(0)), feature(_LABEL, 1, label)]
        if start < end:
            while bounds[sentence] > start:
                sentence -= 1
            while bounds[sentence + 1] <= start:
                sentence += 1
            floor, stop = bounds[sentence], max(bounds[sentence + 1], end)
            found.append(feature(_LAYOUT, 0, sections[sentences.sections[sentence]]))
            found.append(feature(_LAYOUT, 1, np.uint64(sentences.breaks[sentence])))
            found.append(feature(RIGHT, 0, headings[sentence]))
            found.append(feature(_LAYOUT, 2, mix(headings[sentence], label)))
            _add_words(found, words, label, floor, start, end, stop)
            _add_neighbours(found, spans, labels, entity, floor, stop)
            left, right = max(floor, start - _LEFT_WINDOW), min(stop, end + _RIGHT_WINDOW)
            kind = mix(label, np.uint64(widest[start] > end - start))
            found.append(feature(_EDGE, 5, prefixes[start]))
            found.append(feature(_EDGE, 6, prefixes[end - 1]))
            found.append(feature(_EDGE, 7, prefixes[end] if end < stop else np.uint64(0)))
            found.append(feature(_EDGE, 8, kind))
            _add_paths(found, stems, roles, widest, openers, kind, _LEFTWARDS, start - 1, left - 1)
            _add_paths(found, stems, roles, widest, openers, kind, _RIGHTWARDS, end, right)
            for attribute in range(attributes):
                cue = cues[entity, attribute]
                if cue != NO_CUE:
                    found.append(feature(_RULE, attribute, np.uint64(0)))
                    found.append(feature(_RULE, attribute, kind))
                if cue >= 0:
                    found.append(feature(_RULE, attribute, wordings[matches[cue, 0]]))
                fired = 2 * attribute + (cue != NO_CUE)
                before, after = lexicon.before[:, attribute], lexicon.after[:, attribute]
                _add_cue(found, syntax, before, label, 2 * fired, start - 1, left - 1)
                _add_cue(found, syntax, after, label, 2 * fired + 1, end, right)
        indptr[entity + 1] = indptr[entity] + len(found)
        for number in range(len(found)):
            hashes[indptr[entity] + number] = found[number]
    return hashes[: indptr[-1]], indptr


@kernel_helper
def _add_words(
    found: list[np.uint64],
    words: Hashes,
    label: np.uint64,
    floor: int,
    start: int,
    end: int,
    stop: int,
) -> None:
    for token in range(max(floor, start - _LEFT_WINDOW), start):
        distance = start - token
        found.append(feature(LEFT, 0, words[token]))
        found.append(feature(_LEFT_AT, _bucket(distance), words[token]))
        if distance <= _PAIR_WINDOW:
            pair = mix(words[token], words[token + 1])
            found.append(feature(_LEFT_PAIR, min(distance, 3), pair))
    for token in range(end, min(stop, end + _RIGHT_WINDOW)):
        distance = token - end + 1
        found.append(feature(RIGHT, 0, words[token]))
        found.append(feature(_RIGHT_AT, _bucket(distance), words[token]))
        if distance <= _PAIR_WINDOW:
            pair = mix(words[token - 1], words[token])
            found.append(feature(_RIGHT_PAIR, min(distance, 3), pair))
    last = min(end, start + _INSIDE_WINDOW) - 1
    for token in range(start, last + 1):
        found.append(feature(INSIDE, 0, words[token]))
    previous = words[start - 1] if start > floor else np.uint64(0)
    following = words[end] if end < stop else np.uint64(0)
    found.append(feature(_EDGE, 0, words[start]))
    found.append(feature(_EDGE, 1, words[last]))
    found.append(feature(_EDGE, 2, mix(previous, label)))
    found.append(feature(_EDGE, 3, mix(following, label)))
    found.append(feature(_EDGE, 4, np.uint64(_bucket(end - start))))


@kernel_helper
def _add_paths(
    found: list[np.uint64],
    words: Hashes,
    roles: Ints,
    widest: Ints,
    openers: Hashes,
    kind: np.uint64,
    side: int,
    first: int,
    stop: int,
) -> None:
    """Each word outside the entities, with what lies between it and this one.

    So the last item of "except A, B or C" sees "except" much as the first does.
    """
    passed, governors, phrase = 0, 0, np.uint64(0)
    for token in range(first, stop, 1 if stop > first else -1):
        role = roles[token]
        if openers[token]:
            found.append(feature(_PATH, side + passed, openers[token]))
            found.append(feature(_PATH, side + passed, words[token]))
        if COMMA <= role <= OR or role in (OPEN, CLOSE):
            passed |= _SEPARATOR
        elif widest[token] == 0:
            found.append(feature(_PATH, side + passed, words[token]))
            if governors < 3 and (role != FILLER or governors == 0):
                phrase = mix(phrase, words[token])
                found.append(feature(_GOVERNOR, side + governors, phrase))
                found.append(feature(_GOVERNOR, side + 4 + governors, words[token]))
                found.append(feature(_GOVERNOR, side + 8, mix(words[token], kind)))
                governors += 1
            if role != CONTENT and role != FILLER:
                passed |= _PREPOSITION if role == PREPOSITION else _VERB if role < STOP else _MARK
        elif passed & _SEPARATOR == 0:
            passed |= _ENTITY


@kernel_helper
def _add_neighbours(
    found: list[np.uint64], spans: Ints, labels: Hashes, entity: int, floor: int, stop: int
) -> None:
    """The labels of the entities around it, with how far away or how nested they are."""
    start, end = spans[entity, 0], spans[entity, 1]
    for other in range(max(0, entity - _NEIGHBOURS), min(len(spans), entity + _NEIGHBOURS + 1)):
        other_start, other_end = spans[other, 0], spans[other, 1]
        if other == entity or other_start < floor or other_start >= stop:
            continue
        if other_end <= start:
            relation = 2 + min(_bucket(start - other_end), 4)
        elif other_start >= end:
            relation = 8 + min(_bucket(other_start - end), 4)
        else:
            relation = int(other_end - other_start > end - start)
        found.append(feature(_NEIGHBOUR, relation, labels[other]))
        found.append(feature(_NEIGHBOUR, 16 + relation, mix(labels[other], labels[entity])))


@kernel_helper
def _add_cue(
    found: list[np.uint64],
    syntax: tuple[Ints, Ints, Hashes],
    reaches: Ints,
    label: np.uint64,
    detail: int,
    first: int,
    stop: int,
) -> None:
    """The nearest cue from `first` towards `stop`, in scope or not, and what lies between."""
    roles, phrases, wordings = syntax
    passed = 0  # A bit per role.
    for token in range(first, stop, 1 if stop > first else -1):
        if reaches[phrases[token]]:
            phrase, distance = wordings[token], np.uint64(_bucket(abs(token - first)))
            found.append(feature(_NEAR_CUE, detail, distance))
            found.append(feature(_NEAR_CUE, detail, mix(phrase, distance)))
            found.append(feature(_CUE_WITH_LABEL, detail, mix(phrase, np.uint64(0))))
            found.append(feature(_CUE_WITH_LABEL, detail, mix(label, distance)))
            found.append(feature(_CUE_PATH, detail, np.uint64(passed)))
            return
        passed |= 1 << roles[token]
