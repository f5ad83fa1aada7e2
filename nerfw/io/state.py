"""A part's state as files: JSON and safetensors, never pickle."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import msgspec
import numpy as np
from safetensors.numpy import load, save

from nerfw.component import State

ARRAYS, DATA = "arrays.safetensors", "state.json"


def encode_state(state: State) -> dict[str, bytes]:
    """The content of each file, with `DATA` last."""
    arrays = {
        name: np.require(value, requirements="C")
        for name, value in state.items()
        if isinstance(value, np.ndarray)
    }
    data = msgspec.json.encode({name: state[name] for name in state if name not in arrays})
    return ({ARRAYS: save(arrays)} if arrays else {}) | {DATA: data}


def decode_state(files: Mapping[str, bytes]) -> State:
    state: dict[str, Any] = msgspec.json.decode(files[DATA])
    return state | (load(files[ARRAYS]) if ARRAYS in files else {})


def checksum(content: bytes) -> str:
    """The SHA-256, in hexadecimal."""
    return sha256(content).hexdigest()
