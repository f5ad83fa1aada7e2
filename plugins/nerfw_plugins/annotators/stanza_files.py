"""Finds and fetches Stanza's models. Importing Stanza takes seconds, so that is put off."""

import json
import os
from hashlib import file_digest
from pathlib import Path

from nerfw.plugin import NerfwError
from nerfw_plugins.annotators import StanzaDownloadOptions

IDENTITY = "identity"
"""The lemmatizer of languages without inflection. It has no file."""


def folder() -> Path:
    if chosen := os.environ.get("STANZA_RESOURCES_DIR"):
        return Path(chosen)
    from stanza.resources.common import DEFAULT_MODEL_DIR

    return Path(DEFAULT_MODEL_DIR)


def identify(language: str, package: str, processor: str) -> str | None:
    """The name and hash of the model that Stanza would load, if it is there."""
    try:
        catalogue = json.loads((folder() / "resources.json").read_bytes())
        language = catalogue[language].get("alias", language)
        name = catalogue[language]["packages"].get(package, {}).get(processor, package)
        if name == IDENTITY:
            return IDENTITY
        with (folder() / language / processor / f"{name}.pt").open("rb") as file:
            return f"{name} (sha256 {file_digest(file, 'sha256').hexdigest()[:16]})"
    except (FileNotFoundError, KeyError, ValueError):
        return None


def download(options: StanzaDownloadOptions) -> Path:
    import stanza

    def fetch(processor: str) -> None:
        stanza.download(
            options.language, model_dir=str(folder()), package=options.package, processors=processor
        )

    def model(processor: str) -> str | None:
        return identify(options.language, options.package, processor)

    try:
        fetch("pos")  # This brings the catalogue, which says whether the lemmatizer has a file.
        if model("lemma") != IDENTITY:
            fetch("lemma")
    except Exception as error:  # Stanza lets through the errors of several libraries.
        raise NerfwError(
            f"Stanza's {options.language!r} models could not be downloaded into {folder()}: "
            f"{error}\nFor an offline machine, run this command on another one and copy the "
            "folder that it prints."
        ) from error
    if not (model("pos") and model("lemma")):
        raise NerfwError(
            f"Stanza has no package {options.package!r} with POS and lemma models for "
            f"{options.language!r}. Choose another with --set package=NAME."
        )
    return folder()
