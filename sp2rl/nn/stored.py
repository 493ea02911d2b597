"""A network's weights as the bytes of a safetensors file, for model files."""

import safetensors.torch
import torch

from sp2rl.component import is_module
from sp2rl.errors import InputError
from sp2rl.nn import hub
from sp2rl.nn.blueprint import Blueprint, PretrainedParts
from sp2rl.nn.devices import seeded
from sp2rl.nn.model import ScoringNetwork

_RESPONSE, _TRANSFORMER = "response", ".transformer."
_CLOSE_ENOUGH = 0.02


def to_bytes(network: ScoringNetwork) -> bytes:
    """The weights, and the encoder's `response` with them."""
    state = {**network.state_dict(), _RESPONSE: network.response()}
    # Copies, as safetensors refuses tied weights.
    return safetensors.torch.save(
        {name: each.cpu().contiguous().clone() for name, each in state.items()}
    )


def from_bytes(blueprint: Blueprint, content: bytes) -> ScoringNetwork:
    """Build a network again, and check that it is the one that was saved."""
    tensors = safetensors.torch.load(content)
    response, transformer = tensors.pop(_RESPONSE), None
    with seeded(0, torch.device("cpu")):
        if isinstance(blueprint.encoder, PretrainedParts):
            # Transformers loads its own weights, as it knows the names that they used to have.
            names = [name for name in tensors if _TRANSFORMER in name]
            own = {name.partition(_TRANSFORMER)[2]: tensors.pop(name) for name in names}
            transformer = hub.rebuild(blueprint.encoder, own)
        try:
            network = ScoringNetwork(blueprint, transformer)
            missing, unused = network.load_state_dict(tensors, strict=False)
        except (RuntimeError, InputError):
            raise _unlike(blueprint) from None
    if unused or any(_TRANSFORMER not in name for name in missing):
        raise _unlike(blueprint)
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise ValueError("its network has weights that are not finite")
    found = network.response()
    if found.shape != response.shape or (found - response).norm() > _CLOSE_ENOUGH * response.norm():
        raise _unlike(blueprint)
    return network


def _unlike(blueprint: Blueprint) -> Exception:
    modules = [
        type(part).__name__ for part in (blueprint.encoder, blueprint.memory) if is_module(part)
    ]
    if not modules:
        return ValueError("its network does not fit its weights")
    return InputError(
        f"the {' or '.join(modules)} that was given is not like the one that was trained: give one "
        "that is built with the same arguments, as in trusted=[MyEncoder(64)]"
    )
