"""Keeps the states of a tagger's members in one, each under a prefix."""

from typing import Any

from nerfw.plugin.part import State


def prefixed(prefix: str, state: State) -> dict[str, Any]:
    return {prefix + key: value for key, value in state.items()}


def under(prefix: str, state: State) -> State:
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
