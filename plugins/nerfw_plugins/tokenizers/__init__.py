"""Tokenizers."""

from nerfw.plugin import Component, hookimpl


@hookimpl
def nerfw_tokenizers() -> list[Component]:
    return [
        Component(
            "rules",
            "Fine tokens and sentences by the language pack's rules",
            f"{__name__}.rules:RuleTokenizer",
        ),
        Component(
            "given",
            "The input file's own tokens and sentences; refuses raw text",
            f"{__name__}.given:GivenTokenizer",
        ),
    ]
