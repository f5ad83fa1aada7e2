"""Reads one layer of a recipe, and spells out its short forms so that layers can merge."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from nerfw.config import GROUPS, SLOT_KINDS, Config
from nerfw.data import PathName
from nerfw.errors import ConfigError, unknown_name
from nerfw.plugin.language import Language, read_language, read_toml
from nerfw.recipes.merging import Recipe, Selection, merge
from nerfw.registry import Registry
from nerfw.terms.files import FinderOptions

DEFAULT = "default"
"""The shipped recipe that every other one starts from."""

_WITHDRAWN = {
    "unlabelled": 'embeddings = { use = "svd", when = "unlabelled" }',
    "given": 'features.binemb = { use = "binemb", when = "embeddings" }',
}


def parse_settings(settings: Iterable[str]) -> Recipe:
    """Read `KEY=VALUE` strings. A value is TOML, or else a bare string."""
    parsed: Recipe = {}
    for setting in settings:
        key, equals, value = map(str.strip, setting.partition("="))
        if not (key and equals):
            raise ConfigError(f"--set takes KEY=VALUE, such as tagger.c1=0.1, not {setting!r}.")
        parsed[key] = value
        with suppress(tomllib.TOMLDecodeError):
            parsed[key] = tomllib.loads(f"value = {value}")["value"]
    return parsed


def toml_file(kind: str, source: PathName, registry: Registry) -> Path:
    """The file of a shipped recipe, study or language pack, or the user's own."""
    if isinstance(source, str) and source in registry.names(kind):
        return Path(registry.find(kind, source).load())
    if not Path(source).is_file():
        problem = unknown_name(kind, str(source), registry.names(kind))
        raise ConfigError(f"{problem} The path of a TOML file works too.")
    return Path(source)


def find_language(source: PathName, registry: Registry) -> Language:
    """The pack with this code or at this path, with all that it extends."""
    file_of = partial(toml_file, "language", registry=registry)
    return read_language(file_of(source), file_of)


def read_recipe(source: PathName | Mapping[str, Any], registry: Registry) -> Recipe:
    """The layer of `--recipe`. A tagger's recipe is no layer: `extends` names it as the base."""
    if isinstance(source, Mapping):
        return spell_layer(source, registry)
    if source == DEFAULT:
        return {}
    if source in registry.names("tagger"):
        base = {"extends": source} if source in registry.names("recipe") else {}
        return {**base, "tagger": {"use": source}}
    extended, layer = _read(toml_file("recipe", source, registry), registry)
    return merge(read_recipe(extended, registry), layer)


def read_base(name: str, registry: Registry) -> Recipe:
    """A shipped recipe, complete with all that it extends."""
    extended, layer = _read(toml_file("recipe", name, registry), registry)
    return layer if name == DEFAULT else merge(read_base(extended, registry), layer)


def spell_layer(table: Any, registry: Registry, folder: Path = Path()) -> Recipe:
    """Check a layer's keys, and spell out its short forms. Paths are relative to `folder`."""
    if not isinstance(table, Mapping):
        raise ConfigError(f"Expected a table of recipe keys, not {table!r}.")
    layer: Recipe = {}
    for key, value in table.items():
        if key in _WITHDRAWN:
            raise ConfigError(
                f"The table [{key}] is gone. Give the entry itself a condition: {_WITHDRAWN[key]}"
            )
        if key not in Config.model_fields:
            raise ConfigError(unknown_name("recipe key", key, Config.model_fields))
        if value is None:
            continue
        if key in GROUPS:
            layer[key] = _spell_group(key, value, registry, folder)
        elif key == "terms" and value is not False:
            layer[key] = _spell_terms(value, folder)
        elif key in SLOT_KINDS:
            layer[key] = _spell_choice(key, value, registry, folder)
        else:
            layer[key] = dict(value) if isinstance(value, Mapping) else value
    if isinstance(privacy := layer.get("privacy"), dict) and privacy.get("forbidden"):
        privacy["forbidden"] = str(folder / str(privacy["forbidden"]))
    return layer


def _read(path: Path, registry: Registry) -> tuple[str, Recipe]:
    """The name of the recipe that a file extends, and the file's own layer."""
    table = read_toml(path)
    try:
        extended = registry.find("recipe", str(table.pop("extends", DEFAULT))).component.name
        return extended, spell_layer(table, registry, path.parent)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _spell_group(key: str, entries: Any, registry: Registry, folder: Path) -> Recipe:
    if isinstance(entries, Mapping):
        if "use" in entries and key != "annotators":
            raise ConfigError(f"Name each of the {key}: write [{key}.NAME], or a list, [[{key}]].")
        return {
            name: _spell_choice(key, name if pick in (True, {}) else pick, registry, folder)
            for name, pick in entries.items()
        }
    if key == "annotators":
        raise ConfigError(f"{key!r} must be a table, written [{key}].")
    if isinstance(entries, str):
        entries = entries.replace(",", " ").split()
    if entries is not False and not isinstance(entries, Sequence):
        raise ConfigError(f"{key!r} must be a list or a table.")
    selection = Selection()
    for pick in entries or ():
        if not (choice := _spell_choice(key, pick, registry, folder)) or "use" not in choice:
            raise ConfigError(f"Each entry in the list of {key} needs a name, or a `use`.")
        name = str(choice.pop("id", choice["use"]))
        names = (f"{name}-{number}" if number > 1 else name for number in count(1))
        selection[next(name for name in names if name not in selection)] = choice
    return selection


def _spell_terms(given: Any, folder: Path) -> Recipe:
    """A list of files, or one file, is short for a table with `files`."""
    table = dict(given) if isinstance(given, Mapping) else {"files": given}
    if "files" in table:
        listed = table["files"] if isinstance(table["files"], list | tuple) else [table["files"]]
        files = FinderOptions.parse({"files": listed}, "terms").files
        table["files"] = [file.model_dump() | {"path": str(folder / file.path)} for file in files]
    return table


def _spell_choice(key: str, pick: Any, registry: Registry, folder: Path) -> Any:
    """A table with `use` or options, or `False` to have none."""
    if pick is False:
        return False
    if isinstance(pick, Mapping):
        path = pick.get("path")
        return {**pick, "path": str(folder / path)} if isinstance(path, str) else dict(pick)
    if not isinstance(pick, str | PathLike):
        raise ConfigError(f"{key!r} takes a name, a table with `use`, or false, not {pick!r}.")
    if pick not in registry.names(SLOT_KINDS[key]) and (folder / pick).is_file():
        for entry in registry.entries(SLOT_KINDS[key]):
            if "path" in entry.component.options.model_fields:
                return {"use": entry.component.name, "path": str(folder / pick)}
    return {"use": str(pick)}
