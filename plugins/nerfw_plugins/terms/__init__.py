"""Tagging with term lists: their finder, the stage that tags its mentions, and corrections."""

from pydantic import Field

from nerfw.plugin import Component, Options, hookimpl
from nerfw.terms.files import Correction, FinderOptions


class CorrectionOptions(Options):
    """The options of the corrections' stages."""

    rows: list[Correction] = Field(default_factory=list)
    """`tag --corrections FILE` fills these in."""


@hookimpl
def nerfw_finders() -> list[Component]:
    summary = "Listed names in any case, inflection or word order, and their abbreviations"
    return [Component("lists", summary, f"{__name__}.finder:ListFinder", FinderOptions)]


@hookimpl
def nerfw_stages() -> list[Component]:
    return [
        Component(
            "terms",
            "Tags the listed terms that the tagger, if there is one, has not",
            f"{__name__}.stage:TermStage",
        ),
        Component(
            "corrections",
            "Tags some terms always, and others never",
            f"{__name__}.corrections:Corrections",
            CorrectionOptions,
        ),
        Component(
            "recoding",
            "Gives some terms another code",
            f"{__name__}.corrections:Recoding",
            CorrectionOptions,
        ),
    ]
