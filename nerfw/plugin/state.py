"""A part's state on disk: JSON and safetensors, never pickle."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors.numpy import load_file, save

from nerfw.plugin.atomic import atomic_file
from nerfw.plugin.part import State

ARRAYS, DATA = "arrays.safetensors", "state.json"


def write_state(state: State, folder: Path) -> None:
    """`DATA` is written last, so a new folder that has it is whole."""
    arrays = {
        name: np.require(value, requirements="C")
        for name, value in state.items()
        if isinstance(value, np.ndarray)
    }
    if arrays:
        with atomic_file(folder / ARRAYS) as file:
            file.write(save(arrays))
    with atomic_file(folder / DATA) as file:
        file.write(msgspec.json.encode({k: v for k, v in state.items() if k not in arrays}))


def read_state(folder: Path) -> State:
    state: dict[str, Any] = msgspec.json.decode((folder / DATA).read_bytes())
    return state | (load_file(folder / ARRAYS) if (folder / ARRAYS).exists() else {})
