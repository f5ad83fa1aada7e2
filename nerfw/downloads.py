"""Fetches resources when the user asks for them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nerfw.errors import ConfigError, unknown_name
from nerfw.plugin.resources import LanguageResourceOptions
from nerfw.progress import log
from nerfw.recipes.layers import find_language
from nerfw.registry import Registry, default_registry


def download(
    name: str, options: Mapping[str, Any] | None = None, *, registry: Registry | None = None
) -> list[Path]:
    """Fetch one resource, or all of those for a language (a code, or a pack's file)."""
    registry, options = registry or default_registry(), options or {}
    if name in registry.names("resource"):
        entries = [registry.find("resource", name)]
    elif name in registry.names("language") or Path(name).is_file():
        language = find_language(name, registry)
        options = {"language": language.code, **options}
        entries = [
            entry
            for entry in registry.entries("resource")
            if issubclass(entry.component.options, LanguageResourceOptions)
        ]
    else:
        names = [*registry.names("language"), *registry.names("resource")]
        problem = unknown_name("language or resource", name, names)
        raise ConfigError(f"{problem} The path of a language pack works too.")
    folders = []
    for entry in entries:
        chosen, fetch = entry.options(options), entry.load()
        log.info("Downloading the %s.", entry.title)
        folders.append(fetch(chosen))
    return folders
