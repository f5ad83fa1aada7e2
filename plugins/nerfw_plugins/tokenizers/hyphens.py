"""Words that a wrap cut in two ("warfa-" and "rin"), unlike compounds ("drug-" and "induced")."""

import re
from collections import Counter
from collections.abc import Set
from string import digits, punctuation

from nerfw.plugin import fold
from nerfw_plugins.tokenizers.characters import CUT_CODE, HIDDEN_CODE

_HIDDEN = chr(HIDDEN_CODE)
_SPACE = f"[ {_HIDDEN}]*+"
_LINE_END = f"(?:(?:\r{_HIDDEN}*+){{0,2}}\n|[\r\x85])"
_WRAPPED = re.compile(
    rf"-(?<=[^\W\d_]{{2}}-)(?:{_SPACE}{_LINE_END}){{1,2}}[ \t{_HIDDEN}]*+(?=([^\W\d_]{{2,}}+)(.?))"
)
_SOFTLY_WRAPPED = re.compile(rf"\xad(?:{_SPACE}{_LINE_END}){{1,2}}{_SPACE}")
_MARKS_TO_SPACES = dict.fromkeys(map(ord, punctuation + digits + _HIDDEN), " ")
_LAST_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]++\Z")
_LONGEST_WORD = 60
_SHORTEST_WORD = 4  # Shorter words are often syllables too, as in "the-rapy".


def without_hyphenation(text: str, compound_parts: Set[str]) -> str:
    """A text of the same length, in which each cut word is whole."""
    if "\xad" in text:
        text = _SOFTLY_WRAPPED.sub(_joined, text)
    if "-" not in text or not _WRAPPED.search(text):
        return text
    halves = {match.start(): _halves(match) for match in _WRAPPED.finditer(text)}
    # The halves themselves are no evidence, so take each away once.
    counts = Counter(text.lower().translate(_MARKS_TO_SPACES).split())
    counts.subtract(half.lower() for pair in halves.values() for half in pair)
    has_lower_case = not text.isupper()

    def verdict(match: re.Match[str]) -> bool | None:
        """Whether it is one word, if the note or the language tells."""
        head, tail = halves[match.start()]
        before = text[match.start() - len(head) - 1 : match.start() - len(head)]
        if has_lower_case and not (head[-1:].islower() and tail.islower()):
            return False
        head, tail = head.lower(), tail.lower()
        if counts[head + tail] > 0:
            return True
        known = (
            fold(half) in compound_parts or (len(half) >= _SHORTEST_WORD and counts[half] > 0)
            for half in (head, tail)
        )
        return False if any(known) or "-" in (before, match[2]) else None

    verdicts = {match.start(): verdict(match) for match in _WRAPPED.finditer(text)}
    # One program wrapped the whole note, and either it cuts words or it does not.
    votes = Counter(verdicts.values())
    cuts_words = votes[True] > 0 or votes[None] > 2 * votes[False]
    cut = {start for start, found in verdicts.items() if (cuts_words if found is None else found)}
    return _WRAPPED.sub(lambda match: _joined(match) if match.start() in cut else match[0], text)


def _halves(match: re.Match[str]) -> tuple[str, str]:
    head = _LAST_WORD.search(match.string, max(0, match.start() - _LONGEST_WORD), match.start())
    return head[0] if head else "", match[1]


def _joined(match: re.Match[str]) -> str:
    return chr(CUT_CODE).rjust(len(match[0]), _HIDDEN)
