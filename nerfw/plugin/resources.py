"""Resources: what `nerfw download` fetches. Nothing else in nerfw may fetch it.

A resource's target is a function that takes its options, fetches, and returns the folder.
"""

from nerfw.component import Options


class LanguageResourceOptions(Options):
    """Subclass these options for a resource that `nerfw download LANG` should fetch."""

    language: str
    """The language's code."""
