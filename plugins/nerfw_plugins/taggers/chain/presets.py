"""`crf`, `bilstm-crf` and `transformer`: the chain tagger with fixed members."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nerfw.plugin import Options, State
from nerfw.plugin.part import prefixed, under
from nerfw_plugins.taggers.chain import BiLSTMCrfOptions, CrfOptions, TransformerOptions
from nerfw_plugins.taggers.chain.tagger import Group, Mixture
from nerfw_plugins.taggers.crf import LinearOptions
from nerfw_plugins.taggers.neural.options import BiLSTMOptions
from nerfw_plugins.taggers.transformer import EncoderOptions

# Each key in state of version 1, and today's. That state had the temperature in its weights.
_LINEAR_KEYS = {"keys": "hashes", "bounds": "indptr", "columns": "indices", "views": "slices"}
_WINDOW_KEYS = {
    "keys": "hashes",
    "table": "embeddings",
    "first": "hidden_weights",
    "bias": "hidden_bias",
    "output": "output_weights",
}


class Crf(Mixture[CrfOptions]):
    """The mean of the `linear` member and, with `hidden` units, the `window` member."""

    def groups(self) -> Sequence[Group]:
        return [_crf_group(self.options)]

    def migrate(self, state: State, version: int) -> State:
        return _mixture(_crf_members(state), dict.fromkeys(self.members, 1.0))


class BiLSTMCrf(Mixture[BiLSTMCrfOptions]):
    """The `bilstm` member alone: the tagger of Weegar et al. 2019."""

    def groups(self) -> Sequence[Group]:
        return [{"bilstm": _only(BiLSTMOptions, self.options)}]

    def migrate(self, state: State, version: int) -> State:
        inputs = {key.replace("keys.", "hashes."): v for key, v in under("encoder.", state).items()}
        member = prefixed("inputs.", inputs) | prefixed("network.", under("network.", state))
        return _mixture({"bilstm": member}, {"bilstm": 1.0})


class Transformer(Mixture[TransformerOptions]):
    """The `encoder` member, and beside it those of `crf` if the recipe has features."""

    def groups(self) -> Sequence[Group]:
        crf = [_crf_group(self.options)] if self.context.features else []
        return [{"encoder": _only(EncoderOptions, self.options)}, *crf]

    def migrate(self, state: State, version: int) -> State:
        encoder = {key: state[key] for key in state if not key.startswith(("features.", "mixture"))}
        crf = _crf_members(under("features.", state)) if self.context.features else {}
        weights = {"encoder": state["mixture"][0]} | dict.fromkeys(crf, state["mixture"][-1])
        return _mixture({"encoder": encoder, **crf}, weights)


def _only(kind: type[Options], options: Options) -> dict[str, Any]:
    return options.model_dump(include=set(kind.model_fields))


def _crf_group(options: CrfOptions) -> Group:
    window = {"window": {"units": options.hidden}} if options.hidden else {}
    return {"linear": _only(LinearOptions, options), **window}


def _crf_members(state: State) -> dict[str, State]:
    linear = {_LINEAR_KEYS.get(key, key): state[key] for key in state if "hidden." not in key}
    window = {_WINDOW_KEYS[key]: value for key, value in under("hidden.", state).items()}
    if not window:
        return {"linear": linear}
    # The network's output bias and transitions had been added to the linear model's.
    window["output_bias"] = np.zeros_like(state["bias"])
    window |= {key: np.zeros_like(state[key]) for key in state if key.startswith("transitions.")}
    return {"linear": linear, "window": window}


def _mixture(members: dict[str, State], weights: dict[str, float]) -> State:
    state: dict[str, Any] = {"weights": weights, "versions": dict.fromkeys(members, 1)}
    for name, member in members.items():
        state |= prefixed(f"{name}.", member)
    return state
