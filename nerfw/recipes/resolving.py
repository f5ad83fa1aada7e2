"""Resolves `base < language < file < flags` into a config."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from os import PathLike
from typing import Any

from nerfw.config import GROUPS, SLOT_KINDS, Config
from nerfw.data import PathName
from nerfw.errors import ConfigError, unknown_name
from nerfw.plugin.language import Language
from nerfw.recipes.layers import (
    DEFAULT,
    find_language,
    read_base,
    read_recipe,
    spell_layer,
)
from nerfw.recipes.merging import Recipe, merge, nest
from nerfw.registry import Registry, default_registry
from nerfw.terms.files import TermFile

Pick = str | Mapping[str, Any]
"""A component's name, or a table with `use` and its options."""

_INPUTS = ("annotations", "unlabelled")
_FAMILIES = ("attribute", "language")


def configure(
    language: PathName | Language | None = None,
    *,
    recipe: PathName | Mapping[str, Any] | None = None,
    tagger: Pick | None = None,
    features: str | Sequence[Pick] | Mapping[str, Any] | None = None,
    embeddings: Pick | PathLike[str] | None = None,
    lemmatizer: Pick | None = None,
    combiner: Pick | None = None,
    terms: PathName | Sequence[PathName | Mapping[str, Any]] | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    unlabelled: bool = False,
    given: Iterable[str] = ("annotations",),
    registry: Registry | None = None,
) -> Config:
    """Resolve a recipe into a config, and check every choice and option.

    `language` is a code or a pack's file, and `recipe` a shipped recipe's name, a file or a table.
    `tagger` to `seed` go over the recipe, and so do `settings`, whose keys are those of `--set`.

    `unlabelled` says that such text will be given. `given` has the other conditions of `when`
    that the data meets, such as `attribute.negated`. Each of `terms` is `[LABEL=]FILE`.
    """
    registry = registry or default_registry()
    flags = {
        "language": language,
        "tagger": tagger,
        "features": features,
        "embeddings": embeddings,
        "lemmatizer": lemmatizer,
        "combiner": combiner,
        "terms": terms,
        "seed": seed,
    }
    settings = settings or {}
    layers = [
        read_recipe({} if recipe is None else recipe, registry),
        spell_layer(flags, registry),
        *(spell_layer(nest(key, value), registry) for key, value in settings.items()),
    ]
    conditions = {*given, "unlabelled"} if unlabelled else set(given)
    config = resolve(reduce(merge, layers), conditions, registry)
    for key in settings:
        _check_took_effect(config, key)
    return config


def resolve(
    asked: Recipe, given: Collection[str], registry: Registry, *, skip_absent: bool = False
) -> Config:
    """Put the user's layers over the language's and the base, and apply each `when`.

    Options of a feature or a stage that the recipe lacks are an error, unless `skip_absent`.
    """
    asked = dict(asked)
    language, extended = _language(asked.pop("language", None), registry), asked.pop("extends", "")
    asked = merge(spell_layer(language.recipe, registry), asked)
    table = merge(read_base(extended or _base_of(asked, registry), registry), asked)
    conditions = {*given, *(f"language.{key}" for key, value in language if value)}
    # Keys are resolved in the config's order, so `when` can name any key that comes earlier.
    resolved: Recipe = {}
    for key in Config.model_fields:
        if (value := _where_met(table.get(key), conditions)) is None or value is False:
            continue
        if key == "terms":
            if not (files := value.get("files")):
                continue
            conditions |= _conditions_of_terms(files)
        if key == "tagger" and key not in asked and conditions & {"terms", *_INPUTS} == {"terms"}:
            continue  # Term lists alone give a tagger nothing to learn from. A stage tags them.
        if key in GROUPS:
            value = resolve_group(key, value, registry, skip_absent)
        elif key in SLOT_KINDS:
            value = _resolve_choice(key, value, registry)
        resolved[key] = value
        conditions.add(key)
    config: Config = Config.parse({**resolved, "language": language}, "recipe")
    return config


def _conditions_of_terms(files: Iterable[Any]) -> set[str]:
    from nerfw.terms.reading import has_codes  # It imports numba.

    coded = any(has_codes(TermFile.model_validate(file)) for file in files)
    return {"terms.codes"} if coded else set()


def _base_of(asked: Recipe, registry: Registry) -> str:
    """The shipped recipe that is named after the tagger, if there is one."""
    tagger = merge(read_base(DEFAULT, registry), asked)["tagger"] or {}
    return str(tagger["use"]) if tagger.get("use") in registry.names("recipe") else DEFAULT


def _where_met(value: Any, conditions: Collection[str]) -> Any:
    """The value without the tables whose `when` is not met, or `None` if its own is not."""
    if not isinstance(value, dict):
        return value
    if "when" in value:
        wanted = value["when"] if isinstance(value["when"], list) else [value["when"]]
        if not any(_known(name) in conditions for name in map(str, wanted)):
            return None
        if value.keys() == {"when", "value"}:
            return value["value"]
    met = {key: _where_met(inner, conditions) for key, inner in value.items() if key != "when"}
    return {key: inner for key, inner in met.items() if inner is not None or value[key] is None}


def _known(condition: str) -> str:
    plain = (*_INPUTS, "discontinuous", *Config.model_fields)
    if condition.partition(".")[0] not in (*plain, *_FAMILIES):
        valid = [*plain, *(f"{family}.NAME" for family in _FAMILIES)]
        raise ConfigError(unknown_name("condition of `when`", condition, valid))
    return condition


def resolve_group(key: str, entries: Recipe, registry: Registry, skip_absent: bool) -> Recipe:
    kind = SLOT_KINDS[key]
    picked = {name: entry for name, entry in entries.items() if entry and "use" in entry}
    for name in entries.keys() - picked.keys():
        if entries[name] and not skip_absent:
            problem = unknown_name(f"{kind} of this recipe", name, picked)
            raise ConfigError(f'{problem} To add one, give it a `use`: {key}.{name}.use = "NAME".')
    return {name: _resolve_choice(key, entry, registry) for name, entry in picked.items()}


def _resolve_choice(key: str, choice: Recipe, registry: Registry) -> Recipe:
    options, kind = dict(choice), SLOT_KINDS[key]
    if not isinstance(name := options.pop("use", None), str):
        names = ", ".join(registry.names(kind))
        raise ConfigError(f"{key!r} has options but no `use` that names one of: {names}.")
    return {"use": name, **registry.find(kind, name).options(options).model_dump(mode="json")}


def _check_took_effect(config: Config, setting: str) -> None:
    """A file may tune what only some runs have. A flag is about this run."""
    keys = setting.split(".")
    size = 2 if keys[0] in GROUPS else 1
    slot = ".".join(keys[:size])
    if keys[0] in SLOT_KINDS and len(keys) > size and not config.choice(slot):
        raise ConfigError(
            f"{setting} sets an option of {slot!r}, which this run leaves out for lack of its "
            f"input, such as --unlabelled. Give that, or name one with --set {slot}.use=NAME."
        )


def _language(source: Any, registry: Registry) -> Language:
    if source is None:
        raise ConfigError(
            f"Name the language with --lang: {', '.join(registry.names('language'))}."
        )
    if isinstance(source, str | PathLike):
        return find_language(source, registry)
    language: Language = Language.parse(source, "language")
    return language
