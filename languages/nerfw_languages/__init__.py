"""Language packs. Each is one TOML file, named after its language's code."""

from pathlib import Path

from nerfw.plugin import Component, hookimpl, language_pack

_NAMES = {"en": "English", "es": "Spanish", "sv": "Swedish"}


@hookimpl
def nerfw_languages() -> list[Component]:
    folder = Path(__file__).parent
    return [language_pack(folder / f"{code}.toml", name) for code, name in _NAMES.items()]
