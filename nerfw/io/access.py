"""Who may read what nerfw writes: only its owner, unless it replaces something that was shared."""

import os
import sys
from contextlib import suppress
from functools import reduce
from operator import and_
from pathlib import Path
from stat import S_IMODE, S_IRWXG

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def make_folder(folder: Path) -> None:
    """Make a folder and its missing parents, all private."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.is_dir()]):
        missing.mkdir(PRIVATE_FOLDER, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, PRIVATE_FILE)


def inherit_access(draft: Path, target: Path) -> None:
    """Give a draft the group and the modes of what it will replace, or else make it private.

    In a folder, each file gets the permissions that all the earlier files had.
    """
    if sys.platform == "win32":  # Access follows the lists of the folder above.
        return
    old_files, old_folders = _walk(target)
    group = target.stat().st_gid if old_files else None
    file_mode = _common_mode(old_files) if old_files else PRIVATE_FILE
    folder_mode = _common_mode(old_folders) | PRIVATE_FOLDER if old_files else PRIVATE_FOLDER
    for paths, mode in zip(_walk(draft), (file_mode, folder_mode), strict=True):
        for path in reversed(paths):  # The top folder opens last.
            # With another group, the same mode would let other people in.
            allowed = mode if group is None or _set_group(path, group) else mode & ~S_IRWXG
            with suppress(OSError):  # FAT and some network shares have no modes.
                path.chmod(allowed)


def _walk(top: Path) -> tuple[list[Path], list[Path]]:
    """The files and the folders at and below `top`, which comes first."""
    files, folders = [top] if top.is_file() else [], []
    for folder, _, names in os.walk(top):
        folders.append(Path(folder))
        files += [Path(folder, name) for name in names]
    return files, folders


def _common_mode(paths: list[Path]) -> int:
    return reduce(and_, (S_IMODE(path.stat().st_mode) for path in paths), 0o777)


def _set_group(path: Path, group: int) -> bool:
    with suppress(OSError):
        os.chown(path, -1, group)
    return path.stat().st_gid == group
