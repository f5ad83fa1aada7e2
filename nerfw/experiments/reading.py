"""Reads a study from files, tables and settings."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from nerfw.config import SLOT_KINDS
from nerfw.data import Document, PathName
from nerfw.errors import ConfigError, unknown_name
from nerfw.experiments.study import DEFAULT_CORPUS, RowData, Study, Value, leaves, open_axes
from nerfw.plugin.language import read_toml
from nerfw.recipes import Recipe, merge, nest, read_recipe, spell_layer, toml_file
from nerfw.registry import Registry

_ROW_KEYS = (
    "recipe",
    "language",
    "add_features",
    "without",
    "data",
    "unlabelled",
    "options",
    "privacy",
    *SLOT_KINDS,
)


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
        study_keys = [key for key in Study.model_fields if key != "shared"]
        study = {key: table[key] for key in study_keys if key in table}
        grid = dict(leaves(_table(study, "grid")))
        if "data.test" in grid:  # Each model tags all the test sets, so they make no rows.
            study["data"] = _table(study, "data") | {"test": grid.pop("data.test")}
        study |= self._with_grid({"grid": grid})
        study["shared"] = self._layer(table, "extends", *study_keys)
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
            grid[key] = [
                Value(_label(value, key), self._layer(nest(key, value))) for value in values
            ]
        return table | {"grid": grid}

    def _layer(self, table: Mapping[str, Any], *others: str) -> Recipe:
        """The keys that make a recipe. `others` are allowed too, and left out."""
        valid = {*_ROW_KEYS, *others}
        if unknown := [key for key in table if key not in valid]:
            raise ConfigError(unknown_name("key", unknown[0], valid))
        keys = {key: value for key, value in table.items() if key not in others}
        special: Recipe = {key: keys.pop(key) for key in ("unlabelled", "options") if key in keys}
        self._check_options(_table(special, "options"))
        if "without" in keys:
            removed = keys.pop("without")
            special["without"] = list(removed) if isinstance(removed, list | tuple) else [removed]
        if "data" in keys:
            special["data"] = self._row_data(_table(keys, "data"))
            del keys["data"]
        if (added := keys.pop("add_features", None)) is not None:
            picks = [added] if isinstance(added, Mapping) else added
            spelled = spell_layer({"features": picks}, self.registry, self.folder)
            special["add_features"] = spelled["features"]
        if "language" in keys:
            keys["language"] = self._named("language", keys["language"])
        recipe = read_recipe(self._named("recipe", keys.pop("recipe", {})), self.registry)
        return merge(recipe, spell_layer(keys, self.registry, self.folder)) | special

    def _check_options(self, options: Recipe) -> None:
        for slot in options:
            if slot not in SLOT_KINDS:
                raise ConfigError(unknown_name("key under [options]", slot, SLOT_KINDS))
            for name in _table(options, slot):
                self.registry.find(SLOT_KINDS[slot], name)
                _table(options[slot], name)

    def _row_data(self, data: Recipe) -> Recipe:
        if "test" in data:
            raise ConfigError("All rows are scored on each test set. List them in [data]'s test.")
        RowData.parse(data, "A row's data")
        return self._data(data)

    def _data(self, data: Recipe) -> Recipe:
        for key in data.keys() & {"train", "dev", "test"}:
            data[key] = self._labelled(data[key])
        if (corpora := data.get("unlabelled")) is not None:
            named = corpora if isinstance(corpora, Mapping) else {DEFAULT_CORPUS: corpora}
            data["unlabelled"] = {
                name: [*map(self._path, paths if isinstance(paths, list | tuple) else [paths])]
                for name, paths in named.items()
                if paths
            }
        return data

    def _labelled(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: self._path(source) for name, source in value.items()}
        is_list = isinstance(value, list | tuple) and value and not isinstance(value[0], Document)
        return list(map(self._path, value)) if is_list else self._path(value)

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


def _label(value: Any, axis: str = "") -> str:
    if axis == "data.sample" and isinstance(value, float):
        return f"{100 * value:g}%"
    if isinstance(value, list | tuple) and value and isinstance(value[0], Document):
        return f"{len(value):,} documents from {value[0].id}"
    if isinstance(value, Mapping):
        return " ".join(leaf if key == "use" else f"{key}={leaf}" for key, leaf in leaves(value))
    if isinstance(value, list | tuple):
        return " + ".join(map(_label, value)) or "none"
    return str(value)
