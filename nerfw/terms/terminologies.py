"""Terminologies in their own formats: OBO, the UMLS's RRF, and SNOMED CT's RF2."""

import re
from collections.abc import Iterator
from itertools import chain

from nerfw.io.sources import Source
from nerfw.terms.tables import Term, named_cells, numbered_cells

_OBO_STANZA = re.compile(r"^\[Term\]\s*$|\Aformat-version:", re.MULTILINE)
_OBO_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_OBO_COMMENT = re.compile(r"\s+(?:!.*|\{[^{}]*=[^{}]*\}\s*(?:!.*)?)$")
_OBO_ESCAPE = re.compile(r"\\(.)")

_RRF_WIDTH = 18
_CUI, _LANGUAGE, _STRING, _SUPPRESS = 0, 1, 14, 16
_RANK = 2, 4, 6  # TS, STT and ISPREF

_FULLY_SPECIFIED_NAME = "900000000000003001"
_SEMANTIC_TAG = re.compile(r"(.*\S)\s+\(([^()]+)\)")


def is_obo(source: Source) -> bool:
    return source.suffix == ".obo" or bool(_OBO_STANZA.search(source.head))


def obo_terms(source: Source) -> Iterator[Term]:
    """The name and synonyms of each term that is not obsolete."""
    wanted, code, names = False, "", list[tuple[str, bool]]()
    for number, line in chain(source.lines(), [(0, "[End]")]):
        tag, _, value = (part.strip() for part in line.partition(":"))
        if tag.startswith("["):
            if wanted:
                yield from (Term(_unescaped(name), "", code, first) for name, first in names)
            wanted, code, names = tag == "[Term]", "", []
        elif tag == "id":
            code = _OBO_COMMENT.sub("", value)
        elif tag == "name":
            names.append((_OBO_COMMENT.sub("", value), True))
        elif tag == "synonym" or tag.endswith("_synonym"):
            if not (quoted := _OBO_QUOTED.match(value)):
                raise source.error("This synonym lacks its quotes. Put them around it.", number)
            names.append((quoted[1], False))
        elif tag == "is_obsolete" and value.startswith("true"):
            wanted = False


def _unescaped(name: str) -> str:
    return _OBO_ESCAPE.sub(lambda match: " " if match[1] in "nWt" else match[1], name)


def is_rrf(source: Source) -> bool:
    """Whether this is a file of concept names, such as MRCONSO.RRF or RXNCONSO.RRF."""
    cells = source.head_lines[0].split("|")
    return len(cells) >= _RRF_WIDTH and bool(re.fullmatch("[A-Z]{3}", cells[_LANGUAGE]))


def rrf_terms(source: Source, language: str) -> Iterator[Term]:
    """The names that are not suppressed: those in `language`, such as ENG, if there are any."""
    has_language = language and any(
        cells == [language] for _, cells in numbered_cells(source, [_LANGUAGE])
    )
    columns = [_CUI, _STRING, _LANGUAGE, _SUPPRESS, *_RANK]
    for _, (code, name, written_in, suppressed, *rank) in numbered_cells(source, columns):
        if suppressed in ("N", "") and (written_in == language or not has_language):
            yield Term(name, "", code, rank == ["P", "PF", "Y"])


def is_rf2(source: Source) -> bool:
    """Whether this is a file of descriptions."""
    return {"conceptId", "typeId", "term"} <= set(source.head_lines[0].split("\t"))


def rf2_terms(source: Source) -> Iterator[Term]:
    """The active descriptions of active concepts. Their label is the concept's semantic tag."""
    retired = set()
    for path in source.path.parent.glob("sct2_Concept_*"):
        concepts = _latest(Source(path, source.encoding), [])
        retired |= {code for code, (_, active) in concepts.items() if active != "1"}
    rows = _latest(source, ["conceptId", "typeId", "term"]).values()
    labels, terms = {}, []
    for _, active, code, kind, name in rows:
        if active == "1" and code not in retired:
            full = kind == _FULLY_SPECIFIED_NAME
            if full and (tagged := _SEMANTIC_TAG.fullmatch(name)):
                name, labels[code] = tagged.groups()
            terms.append((name, code, full))
    return (Term(name, labels.get(code, ""), code, full) for name, code, full in terms)


def _latest(source: Source, columns: list[str]) -> dict[str, list[str]]:
    """The newest row of each id: a Full release has every version."""
    rows: dict[str, list[str]] = {}
    for _, (key, *cells) in named_cells(source, ["id", "effectiveTime", "active", *columns]):
        if key not in rows or rows[key][0] <= cells[0]:
            rows[key] = cells
    return rows
