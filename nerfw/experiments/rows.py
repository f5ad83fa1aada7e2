"""Expands a study's grids into rows, and a row into a config."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

from nerfw.config import SLOT_KINDS, Config, kind_of
from nerfw.errors import ConfigError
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
    name: str
    family: str
    """The name of the table in the study that the row comes from."""
    factors: dict[str, str]
    """The row's value on each axis of its grid."""
    layer: Recipe
    candidates: list[Point]
    """What the search chooses among. With no search there is one, which sets nothing."""
    search: Search


def expand_rows(study: Study) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for family, table in (study.rows or {"model": {"grid": {}, "layer": {}}}).items():
        search = Search.parse(table["search"], family) if "search" in table else study.search
        for point in _points(table["grid"]):
            name, own = _name(family, point), merge(table["layer"], point.layer)
            if name in rows:
                raise ConfigError(f"Two rows are named {name!r}. Rename one, or mend the grid.")
            candidates = list(_points(open_axes(search.grid, own)))
            layer = merge(study.shared, own)
            rows[name] = Row(name, family, point.labels, layer, candidates, search)
    return rows


def configure_row(
    layer: Recipe, seed: int, shared_seed: int, given: Collection[str], registry: Registry
) -> Config:
    """Resolve a row's keys. Representations take `shared_seed`, so that all seeds share them."""
    asked = {**layer, "seed": seed}
    asked.pop("unlabelled", None)
    options, added = asked.pop("options", {}), asked.pop("add_features", {})
    asked = merge(asked, {"features": dict(added)})
    # `[options]` is a layer below the row's, for the components that the row turns out to have.
    config = resolve(asked, given, registry, skip_absent=True)
    below: Recipe = {}
    for key in SLOT_KINDS:
        for slot in config.slots(key):
            choice = config.choice(slot)
            assert choice
            defaults = options.get(key, {}).get(choice.use, {})
            if "seed" in choice.options and kind_of(slot) in ("embedding", "clusterer"):
                defaults = {"seed": shared_seed, **defaults}
            if defaults:
                below = merge(below, nest(slot, {"use": choice.use, **defaults}))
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
