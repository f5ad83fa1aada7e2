"""The model folder: a manifest, and a folder of JSON and safetensors for each part."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from nerfw.errors import ModelError
from nerfw.io.atomic import atomic_folder, is_vacant, read_folder, write_file
from nerfw.io.state import ARRAYS, DATA, checksum, decode_state, encode_state
from nerfw.plugin.part import State

FORMAT, FORMAT_VERSION = "nerfw-model", 2
MANIFEST = "manifest.json"

Files = dict[str, bytes]
"""A model folder's content, by relative path."""


class Header(Struct):
    """What every version of a manifest starts with."""

    format: str
    format_version: int


class SavedPart(Struct):
    """The component that a slot's state belongs to."""

    name: str
    distribution: str
    state_version: int


class CommonWords(Struct, frozen=True):
    """By these, `tag` tells notes that are unlike the training text."""

    words: list[str]
    """The commonest words of the training text, in lower case and in alphabetical order."""
    share: float
    """How much of a typical training passage they make up."""


class Training(Struct, frozen=True):
    """When and on how much a model was trained. Models of format 1 have no such record."""

    date: str
    """The day, in UTC."""
    documents: int
    tokens: int
    entities: int
    dev: dict[str, float] | None = None
    """Strict precision, recall and F1 on the dev data, if there was any."""
    outlines: list[str] = []
    """By these, `evaluate` recognises the training texts. See `nerfw.outlines`."""
    common: CommonWords | None = None


class Manifest(Header):
    """The content of `manifest.json`."""

    nerfw_version: str
    language: str
    labels: list[str]
    config: dict[str, Any]
    components: dict[str, SavedPart]
    files: dict[str, str] = {}
    """The SHA-256 of each file, by relative path."""
    training: Training | None = None
    identity: str = ""
    """The SHA-256 of all that decides the model's output. It covers the config and the files."""


def check_target(folder: Path) -> None:
    """Refuse a place where saving would fail, or destroy anything but a model."""
    parents = [] if is_vacant(folder) else folder.resolve().parents
    place = next(parent for parent in parents or [folder] if parent.exists())
    if not (place.is_dir() and os.access(place, os.W_OK)):
        raise ModelError(f"Cannot save {folder}: {place} is not a folder that you can write in.")
    read_folder(folder, _check_content)


def _check_content(folder: Path) -> None:
    if not folder.exists() or is_vacant(folder):
        return
    try:
        listed = {MANIFEST, *read_manifest(folder).files}
    except ModelError:
        raise ModelError(
            f"{folder} exists and is not a model, so it was left alone. Choose another place."
        ) from None
    if others := sorted(_files_in(folder) - listed):
        raise ModelError(
            f"{folder} holds a model and also {others[0]}, so it was left alone. "
            "Move that away, or choose another place."
        )


def pack(manifest: Manifest, states: Mapping[str, State]) -> Files:
    files = {
        f"{slot}/{name}": content
        for slot, state in states.items()
        if state
        for name, content in encode_state(state).items()
    }
    manifest.files = {name: checksum(files[name]) for name in sorted(files)}
    manifest.identity = _identity(manifest)
    return files | {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest))}


def write_files(folder: Path, files: Files) -> None:
    check_target(folder)
    with atomic_folder(folder, check=lambda: _check_content(folder)) as draft:
        for name, content in files.items():
            write_file(draft / name, [content])


def read_files(folder: Path) -> Files:
    """The manifest, and those of its files that are in the folder, all from one save."""

    def read(version: Path) -> Files:
        names = {MANIFEST, *read_manifest(version).files} & _files_in(version)
        return {name: (version / name).read_bytes() for name in names}

    return read_folder(folder, read)


def is_model(folder: Path) -> bool:
    try:
        return bool(read_manifest(folder))
    except (ModelError, OSError):
        return False


def read_manifest(folder: Path) -> Manifest:
    return parse_manifest(folder, read_folder(folder, _manifest_bytes))


def _manifest_bytes(folder: Path) -> bytes:
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"{folder} is not a model: it has no {MANIFEST}. `nerfw train` makes one.")
    return (folder / MANIFEST).read_bytes()


def parse_manifest(folder: Path, content: bytes) -> Manifest:
    try:
        header = msgspec.json.decode(content, type=Header)
        if header.format != FORMAT:
            raise ModelError(f"{folder} is not a model: {MANIFEST} is another program's.")
        if header.format_version > FORMAT_VERSION:
            raise ModelError(f"{folder} was saved by a newer nerfw. Upgrade nerfw to open it.")
        manifest = msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(folder / MANIFEST, str(error)) from None
    if manifest.format_version == 1:
        _migrate_format_1(manifest, content)
    return manifest


def check_identity(folder: Path, manifest: Manifest) -> None:
    """An edited config would load, and tag wrongly. Format 1 has no hash of it to check."""
    if manifest.format_version > 1 and manifest.identity != _identity(manifest):
        raise damaged(folder / MANIFEST, "it has changed since it was saved")


def _identity(manifest: Manifest) -> str:
    # The order of the config's features is part of their hashes, so keys are not sorted.
    covered = manifest.labels, manifest.config, manifest.components, manifest.files
    return checksum(msgspec.json.encode(covered))


def _migrate_format_1(manifest: Manifest, content: bytes) -> None:
    """Its features are a list, and their slots are numbered. The numbers become their names."""
    manifest.identity = checksum(content)
    if isinstance(features := manifest.config.get("features"), list):
        manifest.config["features"] = {str(n): choice for n, choice in enumerate(features)}


def take_state(folder: Path, manifest: Manifest, files: Files, slot: str) -> State:
    """A part's state, if its files match their hashes. They leave `files`, to free the memory."""
    contents = {}
    for name in (DATA, ARRAYS):
        if (path := f"{slot}/{name}") in manifest.files:
            if path not in files:
                raise damaged(folder / path, "the file is missing")
            contents[name] = files.pop(path)
            if checksum(contents[name]) != manifest.files[path]:
                raise damaged(folder / path, "the file has changed since it was saved")
    return decode_state(contents) if DATA in contents else {}


def fingerprint(folder: Path) -> str:
    return read_manifest(folder).identity


def damaged(path: Path, cause: str) -> ModelError:
    return ModelError(f"{path}: The model is damaged ({cause}). Copy it again, or retrain it.")


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
