"""Tag schemes."""

from typing import Literal

from pydantic import Field

from nerfw.plugin import Component, Options, hookimpl


class AutoOptions(Options):
    tags: Literal["bio", "bioes"] = "bio"
    """The tags of contiguous entities."""
    tolerance: float = Field(0.03, ge=0, le=1)
    """Labels share a chain while under this share of the rarer one's entities overlap there."""
    min_share: float = Field(0.002, ge=0, le=1)
    """A further chain is added only if it holds at least this share of the entities."""


@hookimpl
def nerfw_schemes() -> list[Component]:
    return [
        Component(
            "auto",
            "As many chains as the training data's nested and discontinuous entities need",
            f"{__name__}.auto:AutoScheme",
            AutoOptions,
        ),
        Component("bio", "BIO tags on the longest contiguous entities", f"{__name__}.flat:Bio"),
        Component("bioes", "BIOES tags on the longest contiguous ones", f"{__name__}.flat:Bioes"),
        Component(
            "biohd",
            "BIO, with shared and unshared pieces of discontinuous entities (Tang et al.)",
            f"{__name__}.biohd:Biohd",
        ),
    ]
