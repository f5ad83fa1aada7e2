"""Attributes by rules: cues and their scopes, after NegEx and ConText."""

from nerfw.plugin import Component, Options


class ContextOptions(Options):
    """The cues themselves are in the language pack."""

    explain: bool = False
    """Beside each attribute, such as `negated`, give the words that caused it as `negated_cue`."""


CONTEXT = Component(
    "context",
    "Negation, uncertainty, history, family and allergy, by the language pack's cues",
    f"{__name__}.stage:ContextRules",
    ContextOptions,
)
