"""Where a file lacks its entities' own text, only the words can show that offsets are wrong."""

from collections.abc import Iterable

from nerfw.plugin import Fragment


def cuts_a_word(text: str, fragments: Iterable[Fragment]) -> bool:
    """Only between ASCII letters, since other scripts may put no space between words."""
    pairs = (text[max(bound - 1, 0) : bound + 1] for fragment in fragments for bound in fragment)
    return any(len(pair) == 2 and pair.isascii() and pair.isalpha() for pair in pairs)
