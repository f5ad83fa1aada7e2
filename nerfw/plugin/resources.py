"""Resources: what `nerfw download` fetches. Nothing else in nerfw may fetch it.

A resource's target is a function that takes its options, fetches, and returns the folder.
"""

from nerfw.component import Options


class LanguageResourceOptions(Options):
    """A resource whose options subclass these is fetched by `nerfw download LANG`."""

    language: str
    """The language's code."""
