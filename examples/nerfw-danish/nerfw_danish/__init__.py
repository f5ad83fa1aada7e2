"""Danish, and features that let a model learn from another model."""

from pathlib import Path

from nerfw.plugin import Component, Options, hookimpl
from nerfw.plugin.language import language_pack


class StackingOptions(Options):
    path: Path
    """The folder of a model that was trained on other documents. Its labels may differ."""


@hookimpl
def nerfw_languages() -> list[Component]:
    return [language_pack(Path(__file__).with_name("da.toml"), "Danish")]


@hookimpl
def nerfw_features() -> list[Component]:
    summary = "The entities that another model finds"
    return [Component("stacking", summary, "nerfw_danish.stacking:Stacking", StackingOptions)]
