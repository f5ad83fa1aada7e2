"""Fetches, opens and rebuilds Hugging Face encoders: safetensors only, and none of their code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from platformdirs import user_cache_path
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights
from transformers.utils import logging

from nerfw.plugin import ConfigError, Language, NerfwError, State
from nerfw_plugins.taggers.transformer import DownloadOptions, EncoderOptions

# A config may name an attention kernel to fetch and run. Plain attention is also quicker on a CPU.
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "attn_implementation": "eager"}


def download(options: DownloadOptions) -> Path:
    folder = _downloaded(options.name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not folder.exists():
        with TemporaryDirectory(dir=folder.parent) as work, _quiet():
            try:
                parts = _read(options.name, 1, cache_dir=work)
            except Exception as error:  # Transformers lets through the errors of several libraries.
                raise NerfwError(
                    f"The encoder {options.name!r} could not be downloaded: {error}\nFor an "
                    "offline machine, run this on another one and copy the folder that it prints."
                ) from error
            for part in parts:
                part.save_pretrained(Path(work, "whole"))
            Path(work, "whole").rename(folder)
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
    try:
        with _quiet():
            encoder, tokenizer = _read(str(folder), options.depth, local_files_only=True)
    except Exception as error:
        raise ConfigError(
            f"{folder} must hold an encoder's config.json, model.safetensors and tokenizer: {error}"
        ) from error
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
    public = {key: value for key, value in config.items() if not key.startswith("_")}
    with no_init_weights():
        made = AutoModel.from_config(AutoConfig.for_model(**public), dtype=torch.float32, **_SAFELY)
    return _without_pooler(made)


def _read(source: str, depth: float, **where: Any) -> tuple[Any, Any]:
    config = AutoConfig.from_pretrained(source, trust_remote_code=False, **where)
    if config.is_encoder_decoder:
        raise ValueError("It is an encoder-decoder model.")
    config.num_hidden_layers = max(1, round(config.num_hidden_layers * depth))
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: config.num_hidden_layers]
    encoder, report = AutoModel.from_pretrained(
        source,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
        **_SAFELY,
        **where,
    )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"Its weights lack {missing[0]}.")
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False, **where)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("Its tokenizer has no vocabulary.")
    return encoder, tokenizer


def _without_pooler(encoder: Any) -> Any:
    encoder.pooler = None
    return encoder.eval()


def _downloaded(name: str) -> Path:
    return user_cache_path("nerfw") / "encoders" / name.replace("/", "--")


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
