"""Sources of word clusters."""

from pathlib import Path

from pydantic import Field, PositiveInt

from nerfw.plugin import Component, Options, hookimpl


class BrownOptions(Options):
    """The options of `brown`."""

    clusters: int = Field(1000, ge=2, le=10_000)
    """How many clusters to make. Memory grows with the square of this."""
    min_count: PositiveInt = 5
    """Rarer words get no cluster."""
    lowercase: bool = True
    """Learn from the text in lower case."""


class PathsOptions(Options):
    """The options of `paths`."""

    path: Path
    """A file of lines with bits, a word and its count, between tabs."""


@hookimpl
def nerfw_clusterers() -> list[Component]:
    return [
        Component(
            "brown",
            "Brown clustering: a tree of words that have like neighbours.",
            f"{__name__}.brown:Brown",
            BrownOptions,
            default_for="cluster",
        ),
        Component("paths", "Clusters from a paths file.", f"{__name__}.paths:Paths", PathsOptions),
    ]
