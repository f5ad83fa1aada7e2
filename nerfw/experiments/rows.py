"""Expands a study's grids into rows, and a row into a config."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

from nerfw.config import Config, kind_of
from nerfw.errors import ConfigError
from nerfw.experiments.study import Search, Study, Value, open_axes
from nerfw.recipes import Table, configure, merge
from nerfw.registry import Registry


class Point(NamedTuple):
    """One combination of a grid's values."""

    labels: dict[str, str]
    layer: Table

    def __str__(self) -> str:
        return ", ".join(f"{key}={label}" for key, label in self.labels.items())


@dataclass(frozen=True)
class Row:
    name: str
    family: str
    """The name of the table in the study that the row comes from."""
    factors: dict[str, str]
    """The row's value on each axis of its grid."""
    layer: Table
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
    layer: Table, seed: int, shared_seed: int, has_text: bool, registry: Registry
) -> Config:
    """Resolve a row's keys. Representations take `shared_seed`, so that all seeds share them."""
    recipe = {**layer, "seed": seed}
    recipe.pop("unlabelled", None)
    options, added = recipe.pop("options", {}), recipe.pop("add_features", [])
    config = configure(recipe=recipe, unlabelled=has_text, registry=registry)
    table = config.model_dump(mode="json", exclude_none=False)
    names = {feature["use"] for feature in added}
    features = [*(each for each in table["features"] if each["use"] not in names), *added]
    table["features"] = [
        merge(each, options.get("features", {}).get(each["use"], {})) for each in features
    ]
    for slot in table.keys() - {"features", "annotators", "language", "seed"}:
        if choice := table[slot]:
            if "seed" in choice and kind_of(slot) in ("embedding", "clusterer"):
                choice["seed"] = shared_seed if choice["seed"] is None else choice["seed"]
            own = options.get(slot, {}).get(choice["use"], {})
            table[slot] = merge(merge(choice, own), recipe.get(slot, {}))
    for name, choice in table["annotators"].items():
        table["annotators"][name] = merge(
            choice, options.get("annotators", {}).get(choice["use"], {})
        )
    return configure(recipe=table, registry=registry)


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
