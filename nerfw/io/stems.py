"""A document's id as the name of a file, and back."""

import re
import sys

from nerfw.errors import InputError

_WINDOWS_MARKS = '<>:"|?*'
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\..*)?")


def file_stem(name: str) -> str:
    """The id, if it names a visible file inside the folder. Windows gets `a%3A1` for `a:1`."""
    parts = name.split("/")
    fits = all(0 < len(part.encode()) <= 200 and part[0] != "." for part in parts)
    windows = sys.platform == "win32"
    is_device = windows and any(map(_WINDOWS_DEVICE.fullmatch, parts))
    if not fits or is_device or "\\" in name or "\0" in name:
        raise InputError(f"The id {name[:200]!r} cannot be a file's name. Change it.")
    for mark in _WINDOWS_MARKS if windows else "":
        name = name.replace(mark, f"%{ord(mark):02X}")
    return name


def id_of_stem(stem: str) -> str:
    """The inverse of `file_stem`."""
    for mark in _WINDOWS_MARKS if sys.platform == "win32" else "":
        stem = stem.replace(f"%{ord(mark):02X}", mark)
    return stem
