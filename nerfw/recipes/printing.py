"""Writes a config as a recipe that resolves to it again."""

from pathlib import Path
from typing import Any

from nerfw.config import SLOT_KINDS, Config
from nerfw.recipes.layers import find_language
from nerfw.recipes.merging import Recipe
from nerfw.registry import Registry, default_registry


def recipe_text(config: Config, registry: Registry | None = None) -> str:
    """TOML with every choice and every option. Options that are unset are left out."""
    import tomli_w  # Tagging starts without it.

    registry, table = registry or default_registry(), config.model_dump(mode="json")
    code = config.language.code
    installed = code in registry.names("language")
    if installed and find_language(code, registry) == config.language:
        table["language"] = code
    for key in SLOT_KINDS:
        if table[key] is None:
            table[key] = False
    for key in ("features", "stages"):  # Unlike a table, a list keeps out what it doesn't name.
        table[key] = [_listed(name, choice) for name, choice in table[key].items()]
    return tomli_w.dumps(_portable(table))


def _listed(name: str, choice: Recipe) -> Recipe:
    return choice if name == choice["use"] else {"id": name, **choice}


def _portable(value: Any) -> Any:
    """TOML has no null, and a relative path would start from wherever the file is saved."""
    if isinstance(value, list):
        return list(map(_portable, value))
    if not isinstance(value, dict):
        return value
    for key in ("path", "forbidden"):
        if isinstance(value.get(key), str):
            value = value | {key: str(Path(value[key]).absolute())}
    return {key: _portable(inner) for key, inner in value.items() if inner is not None}
