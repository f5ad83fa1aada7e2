"""Which field of a document's metadata says whose note it is."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

# As record systems name the column, in order of preference: one person may have several MRNs.
_NAMES = (
    r"(patient|pat|pt|paciente)(id|key|no|nr|num|number|nummer)|id(patient|paciente)",
    r"(subject|person|participant)id|personnummer|pnr",
    r"patient|paciente|mrn|patientmrn|medicalrecordnumber|nhsnumber|nhc",
)


def patient_field(meta: Mapping[str, Any]) -> str | None:
    """The field that names the patient, such as `patient`, `SUBJECT_ID` or `MRN`."""
    return _patient_field(tuple(meta))


def patient_of(meta: Mapping[str, Any]) -> str | None:
    """The patient's id, if the metadata has one."""
    field = patient_field(meta)
    return None if field is None or meta[field] is None else str(meta[field]).strip() or None


@lru_cache(maxsize=256)
def _patient_field(fields: tuple[str, ...]) -> str | None:
    for names in _NAMES:
        for field in fields:
            if re.fullmatch(names, re.sub(r"[\W_]", "", str(field).lower())):
                return field
    return None
