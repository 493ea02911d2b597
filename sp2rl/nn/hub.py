"""Load a Hugging Face model: from its name or folder, or from the parts that a model file keeps.

Only safetensors are read, and only the architectures that Transformers itself has.
"""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sp2rl import extras
from sp2rl.errors import InputError
from sp2rl.nn.blueprint import PretrainedParts

_LONGEST_WINDOW, _MOST_LAYERS = 512, 1000
_NAMES_CODE = (
    "auto_map",
    "implementation",
    "quantization",
    "custom_pipelines",
    "transformers_weights",
    "_name_or_path",
)
"""Keys of a configuration that lead Transformers to code or pickles, or that hold a local path."""
_AS_IS = {"trust_remote_code": False}


def download(source: str | os.PathLike[str]) -> tuple[PretrainedParts, nn.Module]:
    """The model that a name or a folder stands for, with the parts that describe it."""
    name = os.path.expanduser(source)
    with _quiet() as transformers:
        try:
            found = transformers.AutoConfig.from_pretrained(name, **_AS_IS)
            config = _config(transformers, found.to_dict())
            if _model_class(transformers, config).main_input_name != "input_ids":
                raise ValueError("it does not read text")
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, add_prefix_space=True, **_AS_IS
            )
            if len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
                raise ValueError("it has no tokenizer")
            _check_safetensors(transformers, name)
            model = _with_weights(transformers, config, name, use_safetensors=True)
            if max(tokenizer.get_vocab().values()) >= len(model.get_input_embeddings().weight):
                raise ValueError("its tokenizer has more pieces than it has embeddings")
            description = tokenizer.backend_tokenizer.to_str()
        except Exception as error:  # Each of four libraries has its own kinds.
            raise InputError(f"cannot load the network {name!r}: {_cause(name, error)}") from None
    # RoBERTa and its kin count positions from 2.
    positions = getattr(config, "max_position_embeddings", None) or _LONGEST_WINDOW
    window = min(positions - 2 if positions > 0 else _LONGEST_WINDOW, _LONGEST_WINDOW)
    parts = PretrainedParts(
        config=config.to_json_string(use_diff=False),
        tokenizer=description,
        window=min(window, tokenizer.model_max_length),
        unknown=tokenizer.unk_token_id or 0,
    )
    return parts, model


def rebuild(parts: PretrainedParts, tensors: dict[str, Tensor]) -> nn.Module:
    """The model that a file's parts describe. It reads nothing else, so it works offline."""
    with _quiet() as transformers:
        config = _config(transformers, json.loads(parts.config))
        if not getattr(config, "num_hidden_layers", 0) <= _MOST_LAYERS:
            raise ValueError("its transformer has too many layers")
        with torch.device("meta"):  # Takes no memory, whatever the configuration claims.
            claimed = _model_class(transformers, config)(config).parameters()
        if sum(map(torch.numel, claimed)) > 2 * sum(map(torch.numel, tensors.values())):
            raise ValueError("its transformer is larger than its weights")
        return _with_weights(transformers, config, None, state_dict=tensors)


def _check_safetensors(transformers: Any, name: str) -> None:
    """Otherwise Transformers would read pickles that an index names, or ask the hub to convert some."""
    with suppress(OSError):
        transformers.utils.cached_file(name, "model.safetensors")
        return
    with suppress(OSError):
        index = Path(transformers.utils.cached_file(name, "model.safetensors.index.json"))
        shards = json.loads(index.read_bytes())["weight_map"].values()
        if all(shard.endswith(".safetensors") for shard in shards):
            return
    raise ValueError("it has no weights in safetensors files, and sp2rl loads no pickles")


def _config(transformers: Any, settings: dict[str, Any]) -> Any:
    return transformers.AutoConfig.for_model(**_without_code(settings))


def _without_code(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: _without_code(inner)
        for key, inner in value.items()
        if not any(part in str(key) for part in _NAMES_CODE)
    }


def _model_class(transformers: Any, config: Any) -> Any:
    """The bare model, or of one that also decodes, as T5 does, the encoder."""
    encoders = transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    return (encoders if type(config) in encoders else transformers.MODEL_MAPPING)[type(config)]


def _with_weights(transformers: Any, config: Any, name: str | None, **source: Any) -> nn.Module:
    model, report = _model_class(transformers, config).from_pretrained(
        name, config=config, dtype=torch.float32, output_loading_info=True, **source
    )
    if model.config.is_encoder_decoder:
        raise ValueError(f"{type(model).__name__} is not an encoder of text")
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its weights lack {missing[0]}")
    if hasattr(model.config, "use_cache"):
        model.config.use_cache = False
    for key, weight in model.named_parameters():
        if "pooler" in key:  # It is never read, and may have been drawn at random.
            weight.requires_grad_(False).zero_()
    return model


def _cause(name: str, error: BaseException) -> str:
    text, answered, inner = str(error), False, error.__cause__
    while inner is not None:  # Transformers words some of the hub's refusals as a lost connection.
        answered |= getattr(getattr(inner, "response", None), "status_code", 0) in (401, 403, 404)
        inner = inner.__cause__
    if not os.path.isdir(name) and (answered or "Repo id must" in text):
        return "it is neither 'small', a folder, nor a model that the Hugging Face hub gives out"
    if "couldn't connect" in text or "offline" in text.lower():
        return "it is not in Hugging Face's cache, and the hub cannot be reached"
    if "custom code" in text:
        return "it needs code of its own, which sp2rl never runs"
    return " ".join(text.split())[:300]


@contextmanager
def _quiet() -> Iterator[Any]:
    """Import Transformers, and hold back its reports and bars while it loads."""
    extras.require("nn", "transformers")
    import transformers
    from huggingface_hub.utils import logging as hub_logging

    logs = transformers.logging
    levels, bars = (
        (logs.get_verbosity(), hub_logging.get_verbosity()),
        logs.is_progress_bar_enabled(),
    )
    logs.set_verbosity_error()
    hub_logging.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield transformers
    finally:
        logs.set_verbosity(levels[0])
        hub_logging.set_verbosity(levels[1])
        if bars:
            logs.enable_progress_bar()
