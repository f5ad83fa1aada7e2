"""Options that name term lists and hold corrections. A plugin can import them at no cost."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from nerfw.component import Options


class TermFile(Options):
    """A list. The string `[LABEL=]FILE` stands for one too."""

    path: Path
    """A file or a folder."""
    label: str | None = None
    """The label of all its terms. By default each has its own, or else the file's name."""
    encoding: str = "utf-8"

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, given: Any) -> Any:
        if not isinstance(given, str | PathLike):
            return given
        label, equals, path = str(given).partition("=")
        if equals and label and isinstance(given, str) and not Path(given).exists():
            return {"label": label, "path": path}
        return {"path": given}


class FinderOptions(Options):
    """What every finder takes."""

    files: list[TermFile] = Field(min_length=1)
    """The lists: each `"[LABEL=]FILE"`, or a table with `path`, `label` and `encoding`."""


class Correction(Options):
    """A row of a file of corrections. What the row does not say is empty."""

    term: str
    action: Literal["always", "never", "recode"]
    label: str = ""
    code: str = ""
    name: str = ""
    """The concept's name."""
