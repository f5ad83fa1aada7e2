"""Reads a file of corrections: terms to tag always or never, or to give another code."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from nerfw.errors import unknown_name
from nerfw.io.sources import Source
from nerfw.progress import log
from nerfw.terms.files import Correction
from nerfw.terms.tables import named_cells

_ACTIONS = get_args(Correction.model_fields["action"].annotation)


def correction_settings(path: Path, labels: Iterable[str]) -> dict[str, Any]:
    """Settings that add the two stages to a model with these labels.

    They hold the rows, so no worker needs the file.
    """
    source = Source(path)
    if not path.is_file():
        raise source.error("There is no such file of corrections. Check its path.")
    try:
        with source.open() as file:
            file.read().decode()
    except UnicodeDecodeError:
        raise source.error("This file is not UTF-8. Save it as CSV UTF-8.") from None
    rows: list[Correction] = []
    known = {*labels}
    spellings = {label.casefold(): label for label in known}
    lines: dict[str, list[tuple[int, Correction]]] = {}
    for line, (term, action, label, code, name) in named_cells(
        source, ["term", "action"], ["label", "code", "name"]
    ):
        if action.lower() not in _ACTIONS:
            raise source.error(unknown_name("action", action, _ACTIONS), line)
        if not term:
            raise source.error("This row has no term. Give it one, or delete it.", line)
        if action.lower() == "always" and not label:
            raise source.error("A term that is tagged always needs a `label`. Give it one.", line)
        if label not in known:  # "drug" is the model's "Drug".
            label = spellings.setdefault(label.casefold(), label)
        values = {
            "term": term,
            "action": action.lower(),
            "label": label,
            "code": code,
            "name": name,
        }
        row = Correction.model_validate(values)
        for earlier_line, earlier in lines.setdefault("".join(term.split()), []):
            if _contradicts(row, earlier):
                raise source.error(f"This row contradicts line {earlier_line}. Keep one.", line)
        lines["".join(term.split())].append((line, row))
        rows.append(row)
    given = known | {row.label for row in rows if row.action == "always"}
    if known and (unknown := sorted({row.label for row in rows} - given - {""})):
        message = (
            "%s: The model finds no %s, so those rows hold only for --keep-entities. It has %s."
        )
        log.warning(message, path, ", ".join(map(repr, unknown)), ", ".join(sorted(known)))
    tagging = [row.model_dump() for row in rows if row.action != "recode"]
    coding = [row.model_dump() for row in rows if _sets_code(row)]
    return {
        "stages.corrections": {"use": "corrections", "rows": tagging},
        "stages.recoding": {"use": "recoding", "rows": coding},
    }


def _sets_code(row: Correction) -> bool:
    return row.action == "recode" or (row.action == "always" and bool(row.code))


def _contradicts(row: Correction, other: Correction) -> bool:
    if row.label and other.label and row.label != other.label:
        return False
    if _sets_code(row) and _sets_code(other):
        return row.code != other.code
    return {row.action, other.action} == {"always", "never"} and row.label == other.label
