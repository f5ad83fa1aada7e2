"""A language pack: one TOML file."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from nerfw.component import Component, Options
from nerfw.errors import ConfigError
from nerfw.plugin.cues import Cues


def _dotted(abbreviation: str) -> str:
    if "." not in abbreviation:
        raise ValueError("Write an abbreviation with its dots")
    return abbreviation


Abbreviation = Annotated[str, AfterValidator(_dotted)]

_UNSPACED_SCRIPTS = [
    ("\u0e00", "\u0fff"),  # Thai, Lao and Tibetan
    ("\u1000", "\u109f"),  # Myanmar
    ("\u1780", "\u17ff"),  # Khmer
    ("\u3040", "\u30ff"),  # Kana
    ("\u3400", "\u9fff"),  # Han
    ("\uf900", "\ufaff"),
    ("\U00020000", "\U000323af"),
]


class TokenRules(Options):
    """A token is a run of letters, a run of digits, or one other character, but for these."""

    between_digits: str = ".,"
    """Marks that stay inside a number."""
    between_letters: str = ""
    """Marks that stay inside a word."""
    single_letters: list[tuple[str, str]] = Field(default_factory=_UNSPACED_SCRIPTS.copy)
    """Ranges of letters that each make a token. By default, scripts written without spaces."""
    compound_parts: list[str] = Field(default_factory=list)
    """Words beside which a hyphen at a line's end is a real one, and cuts no word."""


class SentenceRules(Options):
    """Where a language's sentences end."""

    enders: str = ".!?…。！？।؟"
    """Marks that end a sentence."""
    closers: str = ")]}\"'”’»）」』"
    """Marks that may follow an ender inside the same sentence."""
    continuers: str = ",-/(&+，、"
    """A line that ends in one of these goes on in the next line."""
    abbreviations: list[Abbreviation] = Field(default_factory=list)
    """With their dots, in any case. These never end a sentence, so leave out units."""
    abbreviations_before_numbers: list[Abbreviation] = Field(default_factory=list)
    """These end a sentence unless a number follows."""


def _pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"This is not a regular expression: {error}") from None
    return pattern


class TermRules(Options):
    """How the words of a listed term vary in a note. Case and accents never matter."""

    rewrites: list[tuple[Annotated[str, AfterValidator(_pattern)], str]] = Field(
        default_factory=list
    )
    """Patterns with their replacements, which in turn make a word's forms alike. They see the word
    in lower case without accents. With none, simplemma's lemmas do it, if it has the language."""
    links: list[str] = Field(default_factory=list)
    """Words that come and go as a term's words change order, such as "of"."""
    qualifiers: list[str] = Field(default_factory=list)
    """What a classification's headings have and notes leave out, such as "unspecified"."""
    function_words: list[str] = Field(default_factory=list)
    """These are terms only in capitals, as "ALL" is. Links count among them."""
    general_words: list[str] = Field(default_factory=list)
    """Words that a large terminology lists but that name nothing alone, such as "disease"."""


class Language(Options):
    """A pack: all that nerfw knows of one language."""

    code: str
    """The language as lemmatizers know it. By default, the file's name."""
    name: str
    """The name to show."""
    tokens: TokenRules = Field(default_factory=TokenRules)
    sentences: SentenceRules = Field(default_factory=SentenceRules)
    sections: dict[str, list[str]] = Field(default_factory=dict)
    """Each kind of section, with the headers that open it."""
    terms: TermRules = Field(default_factory=TermRules)
    cues: Cues | None = None
    """The words that negate an entity, or give it another attribute."""
    recipe: dict[str, Any] = Field(default_factory=dict)
    """Recipe keys that are defaults in this language, such as its lemmatizer."""
    resources: dict[str, str] = Field(default_factory=dict)
    """What a plugin should use in this language, such as the name of an `encoder`."""


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: This file is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: This is not valid TOML: {error}.") from None


def read_language(path: Path, installed: Callable[[str], Path] = Path) -> Language:
    """`installed` gives the file of a pack that this one `extends` by its code."""
    table = {"code": path.stem, **_read_pack(path, installed, ())}
    language: Language = Language.parse(table, str(path))
    return language


def _read_pack(
    path: Path, installed: Callable[[str], Path], readers: tuple[Path, ...]
) -> dict[str, Any]:
    if path.resolve() in readers:
        raise ConfigError(f"{path}: This pack extends itself. Remove one `extends`.")
    table = read_toml(path)
    if (base := table.pop("extends", None)) is None:
        return table
    if not isinstance(base, str):
        raise ConfigError(f"{path}: Give `extends` one language's code, or a TOML file's path.")
    if not base.endswith(".toml"):
        base_path = installed(base)
        table.setdefault("code", base)  # Lemmatizers go by it.
    elif not (base_path := path.parent / base).is_file():
        raise ConfigError(
            f"{path} extends {base_path}, which does not exist. To build on an installed pack, "
            'give its code, as in extends = "en".'
        )
    return dict(_extended(_read_pack(base_path, installed, (*readers, path.resolve())), table))


def _extended(base: Any, added: Any, join_lists: bool = True) -> Any:
    """Tables merge, and lists join except in the `recipe`. Any other value replaces the base's."""
    if isinstance(base, dict) and isinstance(added, dict):
        return base | {
            key: _extended(base.get(key), value, join_lists and key != "recipe")
            for key, value in added.items()
        }
    if join_lists and isinstance(base, list) and isinstance(added, list):
        return base + added
    return added


def language_pack(path: Path, name: str) -> Component:
    """Describe a pack for the `nerfw_languages` hook. The file's name is the language's code."""
    return Component(path.stem, name, path)
