"""Tag schemes."""

from typing import Literal

from pydantic import Field

from nerfw.plugin import Component, SchemeOptions, hookimpl


class AutoOptions(SchemeOptions):
    """The options of `auto`."""

    tags: Literal["auto", "bio", "bioes"] = "auto"
    """For contiguous entities. `auto` is BIOES up to 7 labels, and the faster BIO beyond."""
    tolerance: float = Field(0.2, ge=0, le=1)
    """Labels share a chain while under this share of the rarer one's entities overlap there."""
    min_share: float = Field(0.002, ge=0, le=1)
    """A further chain is added only if it holds at least this share of the entities."""


_SCHEMES: list[tuple[str, str, str, type[SchemeOptions]]] = [
    ("auto", "The chains that the data's entities need", "auto:AutoScheme", AutoOptions),
    ("bio", "BIO tags on the longest contiguous entities", "flat:Bio", SchemeOptions),
    ("bioes", "BIOES tags on the longest contiguous entities", "flat:Bioes", SchemeOptions),
    ("biohd", "BIO, with tags for pieces of discontinuous entities", "biohd:Biohd", SchemeOptions),
]


@hookimpl
def nerfw_schemes() -> list[Component]:
    return [
        Component(name, summary, f"{__name__}.{target}", options)
        for name, summary, target, options in _SCHEMES
    ]
