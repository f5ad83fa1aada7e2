"""A study's description. It is a recipe with data, rows and a search."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, NonNegativeInt, StrictFloat, StrictInt, field_validator

from nerfw.component import Options
from nerfw.recipes import Recipe

DEFAULT_CORPUS = "default"


Sample = Annotated[StrictInt, Field(gt=0)] | Annotated[StrictFloat, Field(gt=0, le=1)]
"""A number of documents, or a share of them."""


class RowData(Options):
    """What a row may change of the study's data."""

    train: Any = None
    sample: Sample | None = None


class Data(Options):
    """The `[data]` table."""

    train: Any = None
    """A path or documents, a list of paths, or a table of either by name. So are the next two."""
    dev: Any = None
    test: Any = None
    unlabelled: dict[str, list[Path]] = Field(default_factory=dict)
    format: str | None = None
    encoding: str = "utf-8"
    format_options: dict[str, Any] = Field(default_factory=dict)
    labels: list[str] | dict[str, str] | None = Field(None, min_length=1)
    """The labels to keep, or a new name for each."""
    sample: Sample | None = None
    group: str | None = None
    group_pattern: str | None = None


class Search(Options):
    """The `[search]` table."""

    grid: dict[str, Any] = Field(default_factory=dict)
    folds: int | None = Field(None, ge=2)
    """Inner folds of the training data. Without them, the dev data chooses."""
    row: str | None = None
    """Search on this row alone, and give its choice to the others."""


class Study(Options):
    """A whole study, with its short forms spelled out."""

    title: str = "Study"
    data: Data = Field(default_factory=Data)
    folds: int | None = Field(None, ge=2)
    folds_without_test: int | None = Field(None, ge=2)
    seed: NonNegativeInt = 0
    """Of folds and statistics."""
    seeds: list[NonNegativeInt] | None = Field(None, min_length=1)
    """Of samples, representations and trainings."""
    modes: list[str] = Field(["strict"], min_length=1)
    baseline: str | None = None
    analyze: str | None = None
    only: list[str] | None = Field(None, min_length=1)
    keep_models: bool = False
    optional_layers: list[str] = Field(default_factory=list)
    """If one cannot be had, and the user chose no annotator for it, its features are left out."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """Axes that every row has."""
    search: Search = Field(default_factory=Search)
    rows: dict[str, dict[str, Any]] = Field(default_factory=dict)
    shared: dict[str, Any] = Field(default_factory=dict)
    """The recipe keys of all rows."""

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int] | None) -> list[int] | None:
        if seeds and len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return seeds


class Value(NamedTuple):
    """One value on a grid's axis."""

    label: str
    layer: Recipe


def leaves(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each value that is no table, with its dotted key."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{rest}", leaf) for rest, leaf in leaves(value))
        else:
            yield key, value


def open_axes(grid: Mapping[str, list[Value]], fixed: Recipe) -> dict[str, list[Value]]:
    """The axes that set nothing of what `fixed` sets."""
    taken = dict(leaves(fixed)).keys()
    return {
        key: values
        for key, values in grid.items()
        if taken.isdisjoint(dict(leaves(values[0].layer)))
    }
