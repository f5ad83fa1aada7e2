"""Errors that a user can fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike


class NerfwError(Exception):
    """A mistake in the input, the options or the installation. The message gives the fix."""


class ConfigError(NerfwError):
    """An unknown name, or an option with a wrong value."""


class PluginError(NerfwError):
    """A plugin that is missing, broken or ambiguous."""


class ModelError(NerfwError):
    """A model folder that cannot be read or written."""


class InputError(NerfwError):
    """Bad data. The problem never quotes note text, because messages end up in logs."""

    def __init__(
        self, problem: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem, path, line)
        self.problem, self.path, self.line = problem, path, line

    def __str__(self) -> str:
        return locate(self.problem, self.path, self.line)


def locate(problem: str, path: str | PathLike[str] | None, line: int | None) -> str:
    """Put the file and the line before a message."""
    place = ", ".join(filter(None, [str(path or ""), f"line {line}" if line else ""]))
    return f"{place}: {problem}" if place else problem


def unknown_name(what: str, name: str, valid: Iterable[str]) -> str:
    """Say that a name is unknown, with the nearest one and all the valid ones."""
    names = sorted(valid)
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {name!r}.{hint} Valid: {', '.join(names) or 'none'}."
