"""OMOP's integers, and tables that map codes to them."""

import re

from nerfw.io.delimited import DelimitedFile
from nerfw.plugin import Source

LARGEST_INTEGER = 2**31 - 1
NO_MATCH = 0
"""OMOP's concept for a code that has none."""
_CODE_NAMES = ("code", "source_code", "concept_code")
_ID_NAMES = ("target_concept_id", "concept_id")


def integer(text: str) -> int | None:
    fits = re.fullmatch(r"0|[1-9][0-9]{0,9}", text) and int(text) <= LARGEST_INTEGER
    return int(text) if fits else None


def read_concepts(source: Source) -> dict[str, int]:
    """Each code's concept, also under `VOCABULARY:code`. A code that has several gets none."""
    if not source.path.is_file():
        raise source.error("There is no such file.")
    names = (*_CODE_NAMES, *_ID_NAMES)
    # The vocabulary's own files have tabs, and quotes as plain text.
    table = DelimitedFile(
        source,
        known=lambda row: sum(cell.strip().lower() in names for cell in row),
        quotes="\t" not in source.head_lines[0],
    )
    columns = {name.lower(): number for number, name in enumerate(table.columns)}
    code, concept, vocabulary = (
        next((columns[name] for name in choices if name in columns), None)
        for choices in (_CODE_NAMES, _ID_NAMES, ("source_vocabulary_id", "vocabulary_id"))
    )
    if code is None or concept is None:
        raise source.error("A table of concepts needs the columns code and concept_id.", table.line)
    concepts: dict[str, int] = {}
    for line, cells in table.whole_rows():
        if (number := integer(cells[concept].strip() or "0")) is None:
            raise source.error("This concept_id is not one of OMOP's integers. Correct it.", line)
        prefixes = [""] if vocabulary is None else ["", f"{cells[vocabulary]}:"]
        for key in (prefix + cells[code].strip() for prefix in prefixes):
            concepts[key] = number if concepts.get(key, number) == number else NO_MATCH
    return concepts
