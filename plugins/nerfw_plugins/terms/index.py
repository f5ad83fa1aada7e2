"""Builds what the finder looks names up in. An entry is a name, or a name without qualifiers."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import compress, islice
from typing import Any

import numpy as np

from nerfw.native.arrays import Flags, Hashes, Ints, bounds_of
from nerfw.native.hashing import hashes_of, namespaced
from nerfw.plugin import Context, Document, Language, State, TermList, Tokenizer, fold, progress
from nerfw.plugin.part import prefixed
from nerfw.terms.matcher import Matcher
from nerfw_plugins.terms.words import (
    CAPITAL,
    COMMA,
    FUNCTION,
    GENERAL,
    LINK,
    LONGEST_ACRONYM,
    LONGEST_AMBIGUOUS,
    MARK,
    MOST_REORDERED,
    SMALL,
    WordReader,
    is_acronym,
    sums,
)

SHORTENED, ACRONYM, AMBIGUOUS, LARGE_LIST = 1, 2, 4, 8
"""An entry's flags. An ACRONYM's capitals matter. An AMBIGUOUS entry needs support in the note."""
LOOK_ALIKE = 1
"""The namespace of the hashes that come from a dictionary, and so from no note."""

_LARGE = 5_000
"""Names. A shorter list was chosen by hand for these notes, and is taken at its word."""
_FORMS_AT_ONCE = 20_000
_ASIDE = re.compile(r" [(\[][^\W\d_]{2}[^\d()\[\]]*[)\]](?=$|[ ,])")


def build_index(terms: TermList, context: Context) -> State:
    tokenizer, language = context.tokenizer, context.language
    dictionary = _dictionary(language.code)
    lemmas = {} if language.terms.rewrites else _lemmas(terms, dictionary)
    lemmas = dict(
        compress(lemmas.items(), ~context.privacy.forbids([*map(" ".join, lemmas.items())]))
    )
    reader, chunks = WordReader(language.terms, lemmas), []
    single_words: dict[str, list[str]] = {}
    with progress("Indexing terms", len(terms.names)) as advance:
        for texts, names, shortened in _entries(terms, language, dictionary):
            chunk = _columns(reader, tokenizer, texts)
            chunks.append(chunk | {"names": names, "shortened": shortened})
            for entry in np.flatnonzero(chunk["lengths"] == 1).tolist():
                single_words.setdefault(reader.stem(texts[entry]), []).append(texts[entry])
            advance(int((~shortened).sum()))
    columns: dict[str, Any] = {
        key: np.concatenate([chunk.pop(key) for chunk in chunks]) for key in list(chunks[0])
    }
    matcher = Matcher.of_hashes(columns.pop("stems"), bounds_of(columns["lengths"]))
    bags, firsts = np.unique(columns["bags"], return_index=True)
    return {
        **prefixed("matcher.", matcher.state()),
        **{key: columns[key] for key in ("names", "folded", "written")},
        "flags": _flags(terms, columns, bool(dictionary)),
        "bags": bags[bags > 0],
        "bag_entries": firsts[bags > 0].astype(np.int32),
        "lemmas": lemmas,
        "look_alikes": _look_alikes(reader, single_words, dictionary),
    }


def _entries(
    terms: TermList, language: Language, dictionary: Mapping[str, str]
) -> Iterator[tuple[list[str], Ints, Flags]]:
    """Some entries at a time: their texts, their names' numbers, and which are shortened."""
    phrases = {form for phrase in language.terms.qualifiers for form in (phrase, fold(phrase))}
    choices = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True))) or "(?!)"
    qualifier = re.compile(rf"(?:^|,? )(?:{choices})(?=$|[ ,])", re.IGNORECASE)
    first = 0
    for texts in terms.names.chunks():
        shorter = {}
        for number, name in enumerate(texts, first):
            text = _ASIDE.sub("", name)
            if text.lower() in dictionary:  # "Life (dental material)" needs its aside.
                text = name
            if (text := qualifier.sub("", text)) != name:
                shorter[number] = text.strip(" ,")
        names = np.array([*range(first, first + len(texts)), *shorter], np.int32)
        yield [*texts, *shorter.values()], names, np.arange(len(names)) >= len(texts)
        first += len(texts)


def _columns(reader: WordReader, tokenizer: Tokenizer[Any], texts: list[str]) -> dict[str, Any]:
    """The stem of each word, and a row per entry."""
    batch = tokenizer.tokenize([Document("", text) for text in texts])
    words = reader.read(batch, batch.document_bounds)

    def total(values: Any) -> Any:
        return sums(values, words.bounds[:-1], words.bounds[1:])

    content = words.traits & (LINK | COMMA) == 0
    size, marks = total(content), total(content & (words.traits & (MARK | FUNCTION) > 0))
    reorders = (size > 1) & (size <= MOST_REORDERED) & (marks == 0) & (total(words.letters > 4) > 0)
    return {
        "stems": words.stems,
        "lengths": np.diff(words.bounds).astype(np.int32),
        "bags": total(words.stems * content) * reorders,
        "folded": total(words.folded),
        "written": total(words.written),
        "letters": total(words.letters),
        "small": total(words.traits & SMALL > 0) > 0,
        "capital": total(words.traits & CAPITAL > 0) > 0,
        "general": total(content & (words.traits & GENERAL == 0)) == 0,
    }


def _flags(terms: TermList, columns: Mapping[str, Any], has_dictionary: bool) -> Any:
    lists = np.searchsorted(terms.list_bounds, columns["names"], "right") - 1
    large = (np.diff(terms.list_bounds) > _LARGE)[lists]
    # In a list that is all in capitals, only its length tells an acronym.
    in_capitals = (np.bincount(lists, columns["small"]) < 0.1 * np.bincount(lists))[lists]
    letters = columns["letters"]
    longest = np.where(in_capitals, LONGEST_AMBIGUOUS, LONGEST_ACRONYM)
    acronym = (columns["capital"] & (letters <= longest)) | (letters <= 2)
    short = acronym if has_dictionary else np.ones_like(acronym)
    ambiguous = (short & (letters <= LONGEST_AMBIGUOUS)) | columns["general"]
    ambiguous &= large | columns["shortened"]
    flags = SHORTENED * columns["shortened"] | ACRONYM * acronym | AMBIGUOUS * ambiguous
    return (flags | LARGE_LIST * large).astype(np.uint8)


def _dictionary(code: str) -> Mapping[str, str]:
    """The lemma of each word form of a language. It is empty where simplemma has none."""
    from simplemma.strategies import DefaultDictionaryFactory
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return DefaultDictionaryFactory().get_dictionary(code) if code in SUPPORTED_LANGUAGES else {}


def _lemmas(terms: TermList, dictionary: Mapping[str, str]) -> dict[str, str]:
    """The other forms of the names' words, each with its lemma."""
    words = {word for names in terms.names.chunks() for word in re.findall(r"\w+", " ".join(names))}
    forms = {form for word in words for form in (word, word.lower(), word.capitalize())}
    wanted = {dictionary.get(form, form) for form in forms}
    pairs = ((fold(form), fold(lemma)) for form, lemma in dictionary.items() if lemma in wanted)
    return {form: lemma for form, lemma in sorted(pairs) if form != lemma}


def _look_alikes(
    reader: WordReader, single_words: Mapping[str, list[str]], dictionary: Mapping[str, str]
) -> Hashes:
    """Dictionary words that share a stem with one-word names, but are a form of none of them.

    These are "was" for WAS, "plan" for Plane, and "año" for Ano.
    """
    starts = {stem[:2] for stem in single_words}
    may_fit = cache(lambda start: fold(start) in starts)
    remaining = (form for form in (dictionary if starts else ()) if may_fit(form[:2]))
    found = []
    while forms := list(islice(remaining, _FORMS_AT_ONCE)):
        found += [
            form.lower()
            for form, stem in zip(forms, reader.stems(forms), strict=True)
            if (names := single_words.get(stem))
            and form[1:].islower()
            and (form.islower() or form.lower() not in dictionary)
            and not any(_is_form(form, name, dictionary) for name in names)
        ]
    return np.unique(namespaced(hashes_of(found), LOOK_ALIKE))


def _is_form(form: str, name: str, dictionary: Mapping[str, str]) -> bool:
    if len(name) <= 2 or is_acronym(name):
        return False
    name, lemma, form = name.lower(), dictionary[form].lower(), form.lower()
    if form in (name, fold(name)) or lemma in (name, dictionary.get(name)):
        return True
    if fold(name) in (fold(form), fold(lemma)):
        return name not in dictionary
    # Another spelling, as "oedema" is of Edema.
    return len(form) > 5 and lemma[-1:] == dictionary.get(name, name)[-1:]
