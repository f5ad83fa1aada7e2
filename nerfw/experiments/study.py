"""A study's description. It is a recipe with data, rows and a search."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from nerfw.component import Options
from nerfw.config import SLOT_KINDS
from nerfw.data import PathName
from nerfw.errors import ConfigError, unknown_name
from nerfw.plugin.language import read_toml
from nerfw.recipes import Recipe, merge, nest, read_recipe, spell_layer, toml_file
from nerfw.registry import Registry

DEFAULT_CORPUS = "default"
_ROW_KEYS = ("recipe", "language", "add_features", "unlabelled", "options", "privacy", *SLOT_KINDS)


class Data(Options):
    train: Any = None
    """A path, or documents. So are `dev` and `test`."""
    dev: Any = None
    test: Any = None
    unlabelled: dict[str, list[Path]] = Field(default_factory=dict)
    format: str | None = None
    encoding: str = "utf-8"
    format_options: dict[str, Any] = Field(default_factory=dict)
    labels: list[str] | dict[str, str] | None = Field(None, min_length=1)
    """The labels to keep, or a new name for each."""
    sample: PositiveInt | None = None
    group: str | None = None
    group_pattern: str | None = None


class Search(Options):
    grid: dict[str, Any] = Field(default_factory=dict)
    folds: int | None = Field(None, ge=2)
    """Inner folds of the training data. Without them, the dev data chooses."""
    row: str | None = None
    """Search on this row alone, and give its choice to the others."""


class Study(Options):
    title: str = "Study"
    data: Data = Field(default_factory=Data)
    folds: int | None = Field(None, ge=2)
    seed: NonNegativeInt = 0
    """Of samples, folds, representations and statistics."""
    seeds: list[NonNegativeInt] | None = Field(None, min_length=1)
    """Of trainings."""
    modes: list[str] = Field(["strict"], min_length=1)
    baseline: str | None = None
    analyze: str | None = None
    only: list[str] | None = Field(None, min_length=1)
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


def read_study(
    source: PathName | Mapping[str, Any] | None,
    changes: Iterable[tuple[str, Any]],
    registry: Registry,
) -> Study:
    """Read a shipped study, a file or a table. `changes` go over it, and may have dotted keys."""
    reader = _Reader(registry, Path())
    table = reader.source(source or {})
    for key, value in changes:
        table = _extend(table, reader.study(nest(key, value)))
    study: Study = Study.parse(table, "study")
    return study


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


def _extend(base: Recipe, over: Recipe) -> Recipe:
    if search := base.get("search"):
        # Otherwise the inherited search would overrule a setting in silence.
        grid = open_axes(search.get("grid", {}), over["shared"])
        base = base | {"search": search | {"grid": grid}}
    return merge(base, over)


class _Reader(NamedTuple):
    """Spells out a table's short forms, so that tables can merge. Paths start from `folder`."""

    registry: Registry
    folder: Path
    reading: tuple[Path, ...] = ()

    def source(self, source: PathName | Mapping[str, Any]) -> Recipe:
        if isinstance(source, Mapping):
            return self.study(source)
        path = toml_file("experiment", self._named("experiment", source), self.registry).resolve()
        if path in self.reading:
            raise ConfigError("This study extends itself.")
        table = read_toml(path)
        try:
            return _Reader(self.registry, path.parent, (*self.reading, path)).study(table)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None

    def study(self, table: Mapping[str, Any]) -> Recipe:
        own = [key for key in Study.model_fields if key != "shared"]
        study = {key: table[key] for key in own if key in table}
        study["shared"] = self._layer(table, "extends", *own)
        if "data" in study:
            study["data"] = self._data(_table(study, "data"))
        if "search" in study:
            study["search"] = self._with_grid(_table(study, "search"))
        rows = _table(study, "rows")
        study["rows"] = {name: self._row(_table(rows, name)) for name in rows}
        return _extend(self.source(table["extends"]), study) if "extends" in table else study

    def _row(self, table: Recipe) -> Recipe:
        row = self._with_grid({"grid": table.get("grid", {})})
        if "search" in table:
            row["search"] = self._with_grid(_table(table, "search"))
        return row | {"layer": self._layer(table, "grid", "search")}

    def _with_grid(self, table: Recipe) -> Recipe:
        grid = {}
        for key, values in leaves(_table(table, "grid")):
            if not (isinstance(values, list | tuple | range) and values):
                raise ConfigError(f"The grid's {key!r} must be a list of values.")
            grid[key] = [Value(_label(each), self._layer(nest(key, each))) for each in values]
        return table | {"grid": grid}

    def _layer(self, table: Mapping[str, Any], *others: str) -> Recipe:
        """The keys that make a recipe. `others` are allowed too, and left out."""
        valid = (*_ROW_KEYS, *others)
        if unknown := [key for key in table if key not in valid]:
            raise ConfigError(unknown_name("key", unknown[0], valid))
        keys = {key: value for key, value in table.items() if key not in others}
        own: Recipe = {key: keys.pop(key) for key in ("unlabelled", "options") if key in keys}
        self._check_options(_table(own, "options"))
        if (added := keys.pop("add_features", None)) is not None:
            picks = [added] if isinstance(added, Mapping) else added
            own["add_features"] = spell_layer({"features": picks}, self.registry, self.folder)[
                "features"
            ]
        if "language" in keys:
            keys["language"] = self._named("language", keys["language"])
        recipe = read_recipe(self._named("recipe", keys.pop("recipe", {})), self.registry)
        return merge(recipe, spell_layer(keys, self.registry, self.folder)) | own

    def _check_options(self, options: Recipe) -> None:
        for slot in options:
            if slot not in SLOT_KINDS:
                raise ConfigError(unknown_name("key under [options]", slot, SLOT_KINDS))
            for name in _table(options, slot):
                self.registry.find(SLOT_KINDS[slot], name)
                _table(options[slot], name)

    def _data(self, data: Recipe) -> Recipe:
        for key in data.keys() & {"train", "dev", "test"}:
            data[key] = self._path(data[key])
        if (corpora := data.get("unlabelled")) is not None:
            named = corpora if isinstance(corpora, Mapping) else {DEFAULT_CORPUS: corpora}
            data["unlabelled"] = {
                name: [*map(self._path, paths if isinstance(paths, list | tuple) else [paths])]
                for name, paths in named.items()
                if paths
            }
        return data

    def _path(self, value: Any) -> Any:
        if isinstance(value, str | PathLike):
            return (self.folder / Path(value).expanduser()).absolute()
        return value

    def _named(self, kind: str, value: Any) -> Any:
        is_path = isinstance(value, str) and value not in self.registry.names(kind)
        return self.folder / value if is_path else value


def _table(parent: Mapping[str, Any], key: str) -> Recipe:
    value = parent.get(key, {})
    if not isinstance(value, Mapping):
        raise ConfigError(f"{key!r} must be a table, not {type(value).__name__}.")
    return dict(value)


def _label(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(each if key == "use" else f"{key}={each}" for key, each in leaves(value))
    if isinstance(value, list | tuple):
        return " + ".join(map(_label, value)) or "none"
    return str(value)
