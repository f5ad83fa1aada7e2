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
    """A path or documents, a list of paths, or a table of either by name. Several are combined."""
    dev: Any = None
    """The same, for the search and for stopping early. Several are pooled."""
    test: Any = None
    """The same. Each of several is scored by itself, with the same models."""
    unlabelled: dict[str, list[Path]] = Field(default_factory=dict)
    """A path, a list of paths, or a table of such corpora by name."""
    format: str | None = None
    """Of the labelled data. By default it is recognised."""
    encoding: str = "utf-8"
    """Of the files."""
    format_options: dict[str, Any] = Field(default_factory=dict)
    """An option for reading the labelled data, as `--format-option` gives it."""
    labels: list[str] | dict[str, str] | None = Field(None, min_length=1)
    """The labels to keep, or a new name for each."""
    sample: Sample | None = None
    """Train on this many documents, or this share. With folds, it is drawn in each fold."""
    group: str | None = None
    """The metadata field that keeps documents in one fold, or `none`. By default the patient."""
    group_pattern: str | None = None
    """A regular expression that finds the group in each id, or in that field."""


class Search(Options):
    """The `[search]` table."""

    grid: dict[str, Any] = Field(default_factory=dict)
    """The values to try for a recipe key. The first combination wins a tie."""
    folds: int | None = Field(None, ge=2)
    """Inner folds of the training data. Without them, the dev data chooses."""
    row: str | None = None
    """Search on this row alone, and give its choice to the others."""


class Study(Options):
    """A whole study, with its short forms spelled out."""

    title: str = "Study"
    """Of the table and the report."""
    data: Data = Field(default_factory=Data)
    folds: int | None = Field(None, ge=2)
    """Cross-validate on the training data, and score all the folds' predictions together."""
    folds_without_test: int | None = Field(None, ge=2)
    """The number of folds if no test data is given."""
    seed: NonNegativeInt = 0
    """Of folds and statistics."""
    seeds: list[NonNegativeInt] | None = Field(None, min_length=1)
    """Train each row once per seed, which also draws its sample and its representations."""
    modes: list[str] = Field(["strict"], min_length=1)
    """The scorers. The first makes the main table and decides the search."""
    baseline: str | None = None
    """The row that the others are tested against. By default the first."""
    analyze: str | None = None
    """The row whose errors the report shows. By default the last."""
    only: list[str] | None = Field(None, min_length=1)
    """Run just these rows. The run folder's other rows stay in the table."""
    keep_models: bool = False
    """Save the final models in the run folder."""
    optional_layers: list[str] = Field(default_factory=list)
    """If one cannot be had, and the user chose no annotator for it, its features are left out."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """An axis that every row has."""
    search: Search = Field(default_factory=Search)
    rows: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """A system to train: recipe keys, which go over the study's, and the keys of a row."""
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
