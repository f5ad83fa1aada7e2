"""Tokenizers."""

from pydantic import Field

from nerfw.plugin import Component, Options, hookimpl


class RuleOptions(Options):
    """The options of `rules`."""

    lower_case_share: float = Field(0, ge=0, le=1)
    """The share of training sentences that the tagger sees in lower case. Above 0, it also reads
    sentences in capitals as lower case."""


@hookimpl
def nerfw_tokenizers() -> list[Component]:
    return [
        Component(
            "rules",
            "Fine tokens and sentences by the language pack's rules",
            f"{__name__}.rules:RuleTokenizer",
            RuleOptions,
        ),
        Component(
            "given",
            "The input file's own tokens and sentences; refuses raw text",
            f"{__name__}.given:GivenTokenizer",
        ),
    ]
