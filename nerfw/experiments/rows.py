"""Expands a study's grids into rows, and a row into a config."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

from nerfw.config import SLOT_KINDS, Config
from nerfw.errors import ConfigError, unknown_name
from nerfw.experiments.study import Search, Study, Value, open_axes
from nerfw.recipes import Recipe, merge, nest, resolve
from nerfw.registry import Registry


class Point(NamedTuple):
    """One combination of a grid's values."""

    labels: dict[str, str]
    layer: Recipe

    def __str__(self) -> str:
        return ", ".join(f"{key}={label}" for key, label in self.labels.items())


@dataclass(frozen=True)
class Row:
    """One system of a study."""

    name: str
    family: str
    """The name of the table in the study that the row comes from."""
    factors: dict[str, str]
    """The row's value on each axis of its grid."""
    layer: Recipe
    data: Recipe
    """Its `train` and `sample`, where they differ from the study's."""
    candidates: list[Point]
    """What the search chooses among. With no search there is one, which sets nothing."""
    search: Search


def expand_rows(study: Study) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for family, table in (study.rows or {"model": {"grid": {}, "layer": {}}}).items():
        search = Search.parse(table["search"], family) if "search" in table else study.search
        if any(axis.startswith("data.") for axis in search.grid):
            raise ConfigError("A search cannot choose the data. Put that axis in a row's grid.")
        for point in _points(open_axes(study.grid, table["layer"]) | table["grid"]):
            name, fixed = _name(family, point), merge(table["layer"], point.layer)
            data = fixed.pop("data", {})
            if name in rows:
                raise ConfigError(f"Two rows are named {name!r}. Rename one, or mend the grid.")
            candidates = list(_points(open_axes(search.grid, fixed)))
            layer = merge(study.shared, fixed)
            rows[name] = Row(name, family, point.labels, layer, data, candidates, search)
    return rows


def configure_row(layer: Recipe, seed: int, given: Collection[str], registry: Registry) -> Config:
    """Resolve a row's keys."""
    asked = {**layer, "seed": seed}
    asked.pop("unlabelled", None)
    options, added = asked.pop("options", {}), asked.pop("add_features", {})
    without = asked.pop("without", [])
    asked = merge(asked, {"features": dict(added)})
    # `[options]` is a layer below the row's, for the components that the row turns out to have.
    config = resolve(asked, given, registry, skip_absent=True)
    below: Recipe = {}
    for key in SLOT_KINDS:
        for slot in config.slots(key):
            choice = config.choice(slot)
            assert choice
            if defaults := options.get(key, {}).get(choice.use):
                below = merge(below, nest(slot, {"use": choice.use, **defaults}))
    removable = [*config.slots("features"), *config.slots("stages")]
    slots = {slot.partition(".")[2]: slot for slot in removable}
    for name in map(str, without):
        if (slot := slots.get(name, name)) not in removable:
            raise ConfigError(unknown_name("feature or stage of this row", name, slots))
        asked = merge(asked, nest(slot, False))
    return resolve(merge(below, asked), given, registry, skip_absent=True)


def _points(grid: Mapping[str, list[Value]]) -> Iterator[Point]:
    for values in product(*grid.values()):
        labels = {key: value.label for key, value in zip(grid, values, strict=True)}
        yield Point(labels, reduce(merge, (value.layer for value in values), {}))


def _name(family: str, point: Point) -> str:
    """Put each value where the name has `{key}`, and the others after it."""
    rest = {key: label for key, label in point.labels.items() if f"{{{key}}}" not in family}
    for key, label in point.labels.items():
        family = family.replace(f"{{{key}}}", label)
    return f"{family} ({Point(rest, {})})" if rest else family
