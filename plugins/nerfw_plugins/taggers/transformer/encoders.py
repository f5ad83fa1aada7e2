"""Fetches, opens and rebuilds Hugging Face encoders. None of their own code is run."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from tempfile import TemporaryDirectory
from typing import Any

import torch
from platformdirs import user_cache_path
from transformers import CONFIG_MAPPING, AutoConfig, AutoModel, AutoTokenizer, PreTrainedConfig
from transformers.initialization import no_init_weights
from transformers.models.auto.tokenization_auto import get_tokenizer_config
from transformers.utils import logging
from transformers.utils.hub import has_file

from nerfw.io.atomic import atomic_folder
from nerfw.plugin import ConfigError, Language, NerfwError, State
from nerfw_plugins.taggers.transformer import DownloadOptions, EncoderOptions

# A config may name an attention kernel to fetch and run. Plain attention is also quicker on a CPU.
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "attn_implementation": "eager"}
_SAFETENSORS = "model.safetensors", "model.safetensors.index.json"
_PER_LAYER = "layer_types", "attention_window"


def download(options: DownloadOptions) -> Path:
    """Fetch an encoder, or convert a folder's, into safetensors. Nothing else reads a pickle."""
    folder, is_local = _downloaded(options.name), Path(options.name).is_dir()
    if folder.exists() and not is_local:
        return folder
    with atomic_folder(folder) as draft, TemporaryDirectory(dir=folder.parent) as work, _quiet():
        try:
            safe = any(has_file(options.name, name) for name in _SAFETENSORS)
            parts = _read(options.name, 1, safetensors=safe, cache_dir=work)
        except Exception as error:  # Transformers lets through the errors of several libraries.
            if isinstance(error, UnpicklingError):
                problem = "has a pickle that holds more than weights, so it was not opened."
            elif is_local:
                problem = f"could not be converted: {error}"
            else:
                problem = (
                    f"could not be downloaded: {error}\nFor an offline machine, run this on "
                    "another one and copy the folder that it prints."
                )
            raise NerfwError(f"The encoder {options.name!r} {problem}") from error
        for part in parts:
            part.save_pretrained(draft)
    return folder


def open_pretrained(options: EncoderOptions, language: Language) -> tuple[Any, State]:
    """An encoder, and the state of its `Splitter`."""
    if not (name := options.encoder or language.resources.get("encoder")):
        raise ConfigError(
            f"The {language.name} pack names no encoder. Give --set tagger.encoder=NAME or FOLDER."
        )
    folder = Path(name) if Path(name).is_dir() else _downloaded(name)
    if not folder.is_dir():
        raise ConfigError(
            f"The encoder {name!r} is no folder and has not been downloaded. Run "
            f"`nerfw download encoder --set name={name}`, or give --set tagger.encoder=FOLDER."
        )
    if any(folder.glob("pytorch_model*.bin")) and not any(folder.glob("model*.safetensors")):
        raise ConfigError(
            f"{folder} has its weights only as a pickle, which training never opens. Run `nerfw "
            f"download encoder --set name={folder}` once, and give the folder that it prints."
        )
    try:
        with _quiet():
            encoder, tokenizer = _read(str(folder), options.depth, local_files_only=True)
    except Exception as error:
        raise ConfigError(f"The encoder in {folder} cannot be used: {error}") from error
    # RoBERTa's positions start at 2.
    positions = getattr(encoder.config, "max_position_embeddings", options.window + 2) - 2
    return _without_pooler(encoder), {
        "tokenizer": tokenizer.backend_tokenizer.to_str(),
        "unknown": tokenizer.unk_token_id or 0,
        "window": min(options.window, positions),
    }


def describe(encoder: Any) -> dict[str, Any]:
    config: dict[str, Any] = json.loads(encoder.config.to_json_string())
    return config


def rebuild(config: dict[str, Any]) -> Any:
    """The encoder that `describe` described, with its weights unset."""
    with no_init_weights():
        made = AutoModel.from_config(_from_values(config), dtype=torch.float32, **_SAFELY)
    return _without_pooler(made)


def _read(source: str, depth: float, *, safetensors: bool = True, **where: Any) -> tuple[Any, Any]:
    config = _config(source, depth, where)
    encoder, report = AutoModel.from_pretrained(
        source,
        config=config,
        use_safetensors=safetensors,
        weights_only=True,
        dtype=torch.float32,
        output_loading_info=True,
        **_SAFELY,
        **where,
    )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"Its weights lack {missing[0]}.")
    return encoder, _tokenizer(source, config, where)


def _config(source: str, depth: float, where: dict[str, Any]) -> Any:
    values, _ = PreTrainedConfig.get_config_dict(source, **where)
    if not values:
        raise ValueError("It has no config.json.")
    if "model_type" not in values:
        # Configs that predate the key name their architecture, or are those of Google's BERT.
        architecture = (values.get("architectures") or ["BertModel"])[0]
        values["model_type"] = re.sub("(For|Model).*", "", architecture).lower()
    if values["model_type"] not in CONFIG_MAPPING:
        raise ValueError(
            f"Transformers has no model type {values['model_type']!r}, and nerfw never runs an "
            "encoder's own code."
        )
    config = _from_values(values)
    if config.is_encoder_decoder:
        raise ValueError("It is an encoder-decoder model.")
    config.num_hidden_layers = max(1, round(config.num_hidden_layers * depth))
    for name in _PER_LAYER:
        if isinstance(by_layer := getattr(config, name, None), list | tuple):
            setattr(config, name, by_layer[: config.num_hidden_layers])
    return config


def _from_values(values: dict[str, Any]) -> Any:
    return AutoConfig.for_model(**{key: values[key] for key in values if not key.startswith("_")})


def _tokenizer(source: str, config: Any, where: dict[str, Any]) -> Any:
    read = partial(
        AutoTokenizer.from_pretrained, source, config=config, trust_remote_code=False, **where
    )
    tokenizer = read()
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("Its tokenizer has no vocabulary.")
    # With only vocab.txt, Transformers lowers the case even for a cased model such as BioBERT.
    is_cased = sum(map(str.istitle, tokenizer.get_vocab())) > len(tokenizer) / 100
    unstated = "do_lower_case" not in get_tokenizer_config(source, **where)
    if is_cased and unstated and getattr(tokenizer, "do_lower_case", False):
        return read(do_lower_case=False)
    return tokenizer


def _without_pooler(encoder: Any) -> Any:
    encoder.pooler = None
    return encoder.eval()


def _downloaded(name: str) -> Path:
    return user_cache_path("nerfw") / "encoders" / re.sub(r"[/\\:]|^\.+", "--", name)


@contextmanager
def _quiet() -> Iterator[None]:
    """Transformers would draw a bar, and list the pretraining heads that no tagger reads."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)
