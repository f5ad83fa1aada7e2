"""Builds a Config from layers: shipped defaults, the language, a recipe, flags and settings."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

from nerfw.config import SLOT_KINDS, Config
from nerfw.data import PathName
from nerfw.errors import ConfigError, unknown_name
from nerfw.plugin.language import Language, read_language, read_toml
from nerfw.registry import Registry, default_registry

Table = dict[str, Any]
Pick = str | Mapping[str, Any]
"""A component's name, or a table with `use` and its options."""

_KEYS = [*Config.model_fields, "unlabelled", "given"]


def configure(
    language: PathName | Language | None = None,
    *,
    recipe: PathName | Mapping[str, Any] | None = None,
    tagger: Pick | None = None,
    features: str | Sequence[Pick] | None = None,
    embeddings: Pick | PathLike[str] | None = None,
    lemmatizer: Pick | None = None,
    combiner: Pick | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    unlabelled: bool = False,
    registry: Registry | None = None,
) -> Config:
    """Resolve and check every choice and option. `unlabelled` says that such text will be given."""
    registry = registry or default_registry()
    flags = {
        "language": language,
        "tagger": tagger,
        "features": features,
        "embeddings": embeddings,
        "lemmatizer": lemmatizer,
        "combiner": combiner,
        "seed": seed,
    }
    settings = settings or {}
    for_features = {key: value for key, value in settings.items() if key.startswith("features.")}
    layers = [
        read_recipe({} if recipe is None else recipe, registry),
        spell_layer({key: value for key, value in flags.items() if value is not None}, registry),
        *(
            spell_layer(nest(*each), registry)
            for each in settings.items()
            if each[0] not in for_features
        ),
    ]
    asked = reduce(merge, layers)
    pack = _language(asked.pop("language", None), registry)
    table = merge(_defaults(pack, asked, unlabelled, registry), asked)
    for key, value in for_features.items():
        _set_feature_option(table.get("features", []), key, value)
    resolved = _each_choice(
        {key: value for key, value in table.items() if key in Config.model_fields},
        lambda key, choice: _resolve(key, choice, registry),
    )
    config: Config = Config.parse({**resolved, "language": pack}, "recipe")
    return config


def parse_settings(settings: Iterable[str]) -> Table:
    """Read `KEY=VALUE` strings. A value is TOML, or else a bare string."""
    parsed: Table = {}
    for setting in settings:
        key, equals, value = map(str.strip, setting.partition("="))
        if not (key and equals):
            raise ConfigError(f"--set takes KEY=VALUE, such as tagger.c1=0.1, not {setting!r}.")
        parsed[key] = value
        with suppress(tomllib.TOMLDecodeError):
            parsed[key] = tomllib.loads(f"value = {value}")["value"]
    return parsed


def _defaults(language: Language, asked: Table, unlabelled: bool, registry: Registry) -> Table:
    defaults = merge(read_recipe("default", registry), spell_layer(language.recipe, registry))
    tagger = merge(defaults, asked)["tagger"].get("use")
    if tagger in registry.names("recipe"):
        defaults = merge(defaults, read_recipe(toml_file("recipe", tagger, registry), registry))
    both = merge(defaults, asked)
    offered = spell_layer(both.get("unlabelled", {}), registry) if unlabelled else {}
    named = {key for key in ("embeddings", "clusters") if "use" in asked.get(key, {})}
    if "features" in asked or not named:
        defaults = merge(defaults, {key: offered[key] for key in offered.keys() - named})
    if "features" not in asked:
        for key, table in both.get("given", {}).items():
            if key in named or key in defaults:
                extra = spell_layer(table, registry)
                if extra.get("tagger", {}).get("use", tagger) != tagger:
                    del extra["tagger"]  # A recipe that extends this one has another.
                extra["features"] = [*defaults.get("features", []), *extra.get("features", [])]
                defaults = merge(defaults, extra)
    return defaults


def toml_file(kind: str, source: PathName, registry: Registry) -> Path:
    if isinstance(source, str) and source in registry.names(kind):
        return Path(registry.find(kind, source).load())
    if not Path(source).is_file():
        problem = unknown_name(kind, str(source), registry.names(kind))
        raise ConfigError(f"{problem} The path of a TOML file works too.")
    return Path(source)


def _language(source: Any, registry: Registry) -> Language:
    if source is None:
        raise ConfigError(
            f"Name the language with --lang: {', '.join(registry.names('language'))}."
        )
    if isinstance(source, str | PathLike):
        return read_language(toml_file("language", source, registry))
    language: Language = Language.parse(source, "language")
    return language


def read_recipe(source: PathName | Mapping[str, Any], registry: Registry) -> Table:
    if isinstance(source, Mapping):
        return spell_layer(source, registry)
    if source in registry.names("tagger"):
        return {"tagger": {"use": source}}  # Its features stay defaults, which embeddings add to.
    path = toml_file("recipe", source, registry)
    table = read_toml(path)
    try:
        base = table.pop("extends", None)
        own = spell_layer(table, registry, path.parent)
        if not base:
            return own
        shipped = registry.find("recipe", str(base)).load()
        # With the same tagger, its features stay defaults here too.
        same = own.get("tagger", {}).get("use", base) == base
        return merge(read_recipe(base if same else shipped, registry), own)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def spell_layer(table: Any, registry: Registry, folder: Path = Path()) -> Table:
    """Check a layer's keys, and spell out its short forms. Paths are relative to `folder`."""
    if not isinstance(table, Mapping):
        raise ConfigError(f"Expected a table of recipe keys, not {table!r}.")
    for key, value in table.items():
        if key not in _KEYS:
            raise ConfigError(unknown_name("recipe key", key, _KEYS))
        if key in ("annotators", "unlabelled", "given") and not isinstance(value, Mapping):
            raise ConfigError(f"{key!r} must be a table, written [{key}].")
    return _each_choice(table, lambda key, pick: _spell_out(key, pick, registry, folder))


def _each_choice(table: Mapping[str, Any], change: Callable[[str, Any], Table]) -> Table:
    changed = {key: value for key, value in table.items() if value is not None}
    for key in changed.keys() & SLOT_KINDS:
        value = changed[key]
        if key == "annotators":
            changed[key] = {layer: change(key, pick) for layer, pick in value.items()}
        elif key == "features":
            picks = value.replace(",", " ").split() if isinstance(value, str) else value
            if not isinstance(picks, Sequence):
                raise ConfigError("'features' must be a list. In TOML, write [[features]].")
            changed[key] = [change(key, pick) for pick in picks]
        else:
            changed[key] = change(key, value)
    return changed


def _spell_out(key: str, pick: Any, registry: Registry, folder: Path) -> Table:
    if isinstance(pick, Mapping):
        path = pick.get("path")
        return {**pick, "path": str(folder / path)} if isinstance(path, str) else dict(pick)
    if not isinstance(pick, str | PathLike):
        raise ConfigError(f"{key!r} takes a name or a table with `use`, not {pick!r}.")
    if pick not in registry.names(SLOT_KINDS[key]) and (folder / pick).is_file():
        for entry in registry.entries(SLOT_KINDS[key]):
            if "path" in entry.component.options.model_fields:
                return {"use": entry.component.name, "path": str(folder / pick)}
    return {"use": str(pick)}


def _resolve(key: str, choice: Table, registry: Registry) -> Table:
    options, kind = dict(choice), SLOT_KINDS[key]
    if not isinstance(name := options.pop("use", None), str):
        names = ", ".join(registry.names(kind))
        raise ConfigError(f"{key!r} has options but no `use` that names one of: {names}.")
    return {"use": name, **registry.find(kind, name).options(options).model_dump(mode="json")}


def merge(base: Table, over: Table) -> Table:
    """Tables merge key by key, unless they pick different components."""
    if over.get("use", base.get("use")) != base.get("use", over.get("use")):
        return over
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def nest(key: str, value: Any) -> Table:
    first, dot, rest = key.partition(".")
    return {first: nest(rest, value) if dot else value}


def _set_feature_option(features: list[Table], key: str, value: Any) -> None:
    name, _, option = key.removeprefix("features.").partition(".")
    used = [str(choice.get("use")) for choice in features]
    if name not in used:
        raise ConfigError(unknown_name("feature of this recipe", name, used))
    if not option:
        raise ConfigError(f"Name an option of the feature: {key}.OPTION=VALUE.")
    features[:] = [
        merge(choice, nest(option, value)) if choice.get("use") == name else choice
        for choice in features
    ]
