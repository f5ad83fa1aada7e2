"""The model folder: a manifest, and a folder of JSON and safetensors for each part."""

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from nerfw.errors import ModelError
from nerfw.plugin.atomic import atomic_file
from nerfw.plugin.part import State
from nerfw.plugin.state import ARRAYS, DATA, read_state, write_state

FORMAT, FORMAT_VERSION = "nerfw-model", 1
MANIFEST = "manifest.json"


class Header(Struct):
    format: str
    format_version: int


class SavedPart(Struct):
    name: str
    distribution: str
    state_version: int


class Manifest(Header):
    nerfw_version: str
    language: str
    labels: list[str]
    config: dict[str, Any]
    components: dict[str, SavedPart]
    files: dict[str, str] = {}
    """The SHA-256 of each file, by relative path."""


def check_target(folder: Path) -> None:
    """Refuse a place where saving would destroy anything but a model."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        own = {MANIFEST, *read_manifest(folder).files}
    except ModelError:
        raise ModelError(
            f"{folder} exists and is not a model, so it was left alone. Choose another place."
        ) from None
    if others := sorted(_files_in(folder) - own):
        raise ModelError(
            f"{folder} holds a model and also {others[0]}, so it was left alone. "
            "Move that away, or choose another place."
        )


def write_folder(folder: Path, manifest: Manifest, states: Mapping[str, State]) -> None:
    """Write beside the target, then rename, so that a failure leaves an earlier model whole."""
    folder = folder.resolve()
    check_target(folder)
    draft, previous = (folder.with_name(f".{folder.name}.{end}") for end in ("partial", "previous"))
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        for slot, state in states.items():
            if state:
                write_state(state, draft / slot)
        manifest.files = {name: _sha256(draft / name) for name in sorted(_files_in(draft))}
        with atomic_file(draft / MANIFEST) as file:
            file.write(msgspec.json.format(msgspec.json.encode(manifest)))
        if folder.exists():
            shutil.copymode(folder, draft)
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
        draft.rename(folder)
    finally:
        if previous.exists() and not folder.exists():
            previous.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise ModelError(f"{folder} is not a model: it has no {MANIFEST}. `nerfw train` makes one.")
    try:
        header = msgspec.json.decode(path.read_bytes(), type=Header)
        if header.format != FORMAT:
            raise ModelError(f"{folder} is not a model: {MANIFEST} is another program's.")
        if header.format_version > FORMAT_VERSION:
            raise ModelError(f"{folder} was saved by a newer nerfw. Upgrade nerfw to open it.")
        return msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(path, str(error)) from None


def read_part(folder: Path, manifest: Manifest, slot: str) -> State:
    """A part's state, once its files have matched their hashes."""
    names = [name for name in (f"{slot}/{DATA}", f"{slot}/{ARRAYS}") if name in manifest.files]
    for name in names:
        if not (folder / name).is_file():
            raise damaged(folder / name, "the file is missing")
        if _sha256(folder / name) != manifest.files[name]:
            raise damaged(folder / name, "the file has changed since it was saved")
    return read_state(folder / slot) if names else {}


def fingerprint(folder: Path) -> str:
    return _sha256(folder / MANIFEST)


def damaged(path: Path, cause: str) -> ModelError:
    return ModelError(f"{path}: The model is damaged ({cause}). Copy it again, or retrain it.")


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
