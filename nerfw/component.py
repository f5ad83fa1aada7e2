"""What a hook returns: a light description of a component, and its typed options."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nerfw.errors import ConfigError, unknown_name

Window = Annotated[int, Field(ge=0, le=20)]
"""The type of an option that counts the tokens on each side of the tagged one."""

State = Mapping[str, Any]
"""What a part learned. Each value is a NumPy array or plain JSON data."""


class Options(BaseModel):
    """A component's options. Subclass this with typed fields, each with its help under it."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Any:
        """Check values, with a message that names `owner` and the valid options."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [_explain(problem, cls) for problem in error.errors()]
            raise ConfigError(f"{owner}: {' '.join(problems)}") from None


class SchemeOptions(Options):
    """The decoder's options, which every tag scheme has."""

    bonus: float = 1.5
    """Added to a path's score per fragment: the likeliest path alone misses too many entities."""
    min_probability: float = Field(0.25, ge=0, le=1)
    """The score that an entity needs even with the bonus. For two fragments, its square."""


class WindowOptions(Options):
    """For a deriver of `ValueFeatures`. A subclass may give `window` another default."""

    window: Window = 2
    """How many tokens on each side see the feature."""


def _explain(problem: Mapping[str, Any], options: type[Options]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        table: Any = options
        for key in problem["loc"][:-1]:
            table = table.model_fields[key].annotation if key in _fields(table) else None
        if _fields(table):
            return unknown_name("option", problem["loc"][-1], _fields(table))
    if problem["type"] == "missing":
        return f"The option {name!r} is required."
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if name and problem["type"] == "value_error" and isinstance(problem["input"], dict):
        return f"In {name!r}: {reason}."  # A whole table would bury the reason.
    return f"Bad value {problem['input']!r} for {name!r}: {reason}." if name else f"{reason}."


@dataclass(frozen=True)
class Component:
    """Names a plugin's implementation and its options, without importing it."""

    name: str
    summary: str
    """One line, for `nerfw plugins`."""
    target: Any
    """The implementation, or `"module:name"` to import it on first use. For data, a `Path`."""
    options: type[Options] = Options
    requires: tuple[str, ...] = ()
    """Modules that the implementation imports and that may be missing."""
    extra: str | None = None
    """The extra of the plugin's distribution that installs those modules."""
    state_version: int = 1
    """Raise it when saved state changes shape or meaning, and implement `Part.migrate`."""
    default_for: str | None = None
    """Where it serves if the user names none of its kind, and no recipe can: `embed`, `cluster`,
    or an executor's `one core`, `several cores` or `scheduler`."""

    def load(self) -> Any:
        """The implementation, imported now if `target` only names it."""
        return resolve_name(self.target) if isinstance(self.target, str) else self.target


def _fields(table: Any) -> Mapping[str, Any]:
    return getattr(table, "model_fields", {})
