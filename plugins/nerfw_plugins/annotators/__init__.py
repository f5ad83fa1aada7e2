"""Lemmas, parts of speech, sections and note types, and the models that Stanza needs."""

from nerfw.plugin import Component, LanguageResourceOptions, Options, hookimpl


class StanzaOptions(Options):
    """The options of `stanza`."""

    package: str = "default"
    """Stanza's set of models, such as default_fast, or mimic for clinical English."""


class StanzaDownloadOptions(LanguageResourceOptions, StanzaOptions):
    """Which of Stanza's models to fetch."""


class MetadataOptions(Options):
    """The options of `metadata`."""

    key: str | None = None
    """The metadata field to read. By default, the one named after the layer."""


def _stanza(summary: str, target: str, options: type[Options]) -> Component:
    return Component(
        "stanza", summary, f"{__name__}.{target}", options, requires=("stanza",), extra="stanza"
    )


@hookimpl
def nerfw_lemmatizers() -> list[Component]:
    return [
        _stanza("Lemmas in context, from downloaded models", "stanza:Stanza", StanzaOptions),
        Component(
            "simplemma",
            "Lemmas from a dictionary, with no download",
            f"{__name__}.simplemma:Simplemma",
        ),
        Component("column", "The corpus's own lemma column", f"{__name__}.column:CorpusColumn"),
    ]


@hookimpl
def nerfw_annotators() -> list[Component]:
    return [
        _stanza("Universal POS tags, from downloaded models", "stanza:Stanza", StanzaOptions),
        Component(
            "column", "The corpus's own column, such as POS", f"{__name__}.column:CorpusColumn"
        ),
        Component(
            "sections",
            "The section of the note, from the language pack's headers",
            f"{__name__}.sections:Sections",
        ),
        Component(
            "metadata",
            "A field of the document's metadata, such as its note type",
            f"{__name__}.metadata:MetadataField",
            MetadataOptions,
        ),
    ]


@hookimpl
def nerfw_resources() -> list[Component]:
    summary = "Stanza's POS and lemma models for one language"
    return [_stanza(summary, "stanza_files:download", StanzaDownloadOptions)]
