"""Save a network's training from time to time, so that a killed run can go on."""

import json
import os
import time
import zlib
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from sp2rl.errors import InputError
from sp2rl.nn.policy import NetworkPolicy
from sp2rl.nn.training import NetworkTrainer
from sp2rl.policies import Mixture, Policy, RandomPolicy
from sp2rl.policies.loop_state import LoopState
from sp2rl.scorers.linear.iterate import as_weights, flat_zeros
from sp2rl.search.contract import Layout
from sp2rl.storage.atomic import atomic_write, check_writable

SECONDS_APART = 30.0
_WORK_PER_SAVE = 25
"""Where saving is slow, the next waits until training has taken this many times as long."""


class Checkpoint:
    """One safetensors file. `identity` is a digest of the run's data and settings."""

    def __init__(self, path: str | os.PathLike[str], identity: str, layout: Layout) -> None:
        self._path, self._identity, self._layout = os.fspath(path), identity, layout
        check_writable(path)
        self._heading = self._read_heading() if os.path.exists(path) else None
        self._due = time.monotonic() + SECONDS_APART

    @property
    def seed(self) -> int | None:
        """That of the run to go on with, if there is one."""
        return self._heading["seed"] if self._heading else None

    def save_if_due(self, trainer: NetworkTrainer, loop: LoopState) -> None:
        if (started := time.monotonic()) < self._due:
            return
        tensors = _under("live", _trained(trainer.network))
        for index, moments in trainer.optimiser.state_dict()["state"].items():
            tensors |= _under(f"optimiser.{index}", moments)
        for name, array in _linear_arrays(trainer).items():
            tensors |= _under(name, _sparse(array))
        kept = []
        for index, (share, part) in enumerate(loop.kept.components()):
            kept.append([share, isinstance(part, NetworkPolicy), part is trainer.latest])
            if isinstance(part, NetworkPolicy):
                tensors |= _under(f"kept.{index}", _trained(part.network))
                if part.linear is not None:
                    flat = np.append(part.linear.per_action, part.linear.shared)
                    tensors |= _under(f"kept_linear.{index}", _sparse(flat))
        heading = {
            "identity": self._identity,
            "seed": trainer.seed,
            "checksum": _checksum(trainer.network),
            "place": [trainer.passes_done, trainer.position],
            "history": loop.history,
            "figures": loop.figures,
            "kept": kept,
        }
        copies = {
            name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()
        }
        with atomic_write(self._path) as stream:
            stream.write(
                safetensors.torch.save(copies, {"sp2rl": json.dumps(heading, default=float)})
            )
        now = time.monotonic()
        self._due = now + max(SECONDS_APART, _WORK_PER_SAVE * (now - started))

    def restore(self, trainer: NetworkTrainer, loop: LoopState) -> None:
        """Put a new trainer and its loop where the saved run was, if there is one."""
        if self._heading is None:
            return
        if self._heading["checksum"] != _checksum(trainer.network):
            raise InputError(
                f"the pretrained model has changed since {self._path} was saved: remove that"
            )
        with open(self._path, "rb") as stream:  # Tensors must not map a file that will be replaced.
            heading, tensors = self._heading, safetensors.torch.load(stream.read())
        trainer.network.load_state_dict(_within("live", tensors), strict=False)
        state = trainer.optimiser.state_dict()
        for name, tensor in _within("optimiser", tensors).items():
            weight, moment = name.split(".")
            state["state"].setdefault(int(weight), {})[moment] = tensor
        trainer.optimiser.load_state_dict(state)
        for name, array in _linear_arrays(trainer).items():
            _fill(array, _within(name, tensors))
        trainer.passes_done, trainer.position = heading["place"]
        loop.history[:], loop.figures = heading["history"], heading["figures"]
        shares, parts = [], []
        for index, (share, is_network, is_latest) in enumerate(heading["kept"]):
            shares.append(share)
            parts.append(self._kept(trainer, index, tensors) if is_network else RandomPolicy())
            if is_latest:
                trainer.latest = parts[-1]
        loop.kept = parts[0] if len(parts) == 1 else Mixture(shares=shares, policies=parts)

    def _kept(self, trainer: NetworkTrainer, index: int, tensors: dict[str, Tensor]) -> Policy:
        network, linear = trainer.network.snapshot(), None
        network.load_state_dict(_within(f"kept.{index}", tensors), strict=False)
        if trainer.linear:
            flat = flat_zeros(self._layout)
            _fill(flat, _within(f"kept_linear.{index}", tensors))
            linear = as_weights(flat, self._layout)
        return NetworkPolicy(network=network, linear=linear)

    def _read_heading(self) -> dict[str, Any]:
        try:
            with safe_open(self._path, "pt") as file:
                heading = json.loads(file.metadata()["sp2rl"])
        except (SafetensorError, OSError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{self._path} exists and is not a checkpoint: remove it, or choose another name"
            ) from None
        if heading["identity"] != self._identity:
            raise InputError(
                f"{self._path} is the checkpoint of a run with other data or settings: repeat "
                "that run to go on with it, or remove the file"
            )
        return heading


def _fixed(network: nn.Module) -> dict[str, Tensor]:
    """The weights of a pretrained model that are not trained. A new run loads them again."""
    named = network.named_parameters()
    return {
        name: each for name, each in named if ".transformer." in name and not each.requires_grad
    }


def _trained(network: nn.Module) -> dict[str, Tensor]:
    fixed = _fixed(network)
    return {name: tensor for name, tensor in network.state_dict().items() if name not in fixed}


def _checksum(network: nn.Module) -> int:
    """Of the weights that a checkpoint leaves out."""
    return sum(
        zlib.crc32(each.detach().cpu().numpy().tobytes()) for each in _fixed(network).values()
    )


def _linear_arrays(trainer: NetworkTrainer) -> dict[str, Any]:
    if (part := trainer.linear) is None:
        return {}
    return {"values": part.iterate.values, "squares": part.squares, "units": part.units}


def _sparse(array: Any) -> dict[str, Tensor]:
    places = np.flatnonzero(array != 0).astype(np.int32)
    return {"places": torch.from_numpy(places), "values": torch.from_numpy(array[places])}


def _fill(array: Any, sparse: dict[str, Tensor]) -> None:
    array[sparse["places"].numpy()] = sparse["values"].numpy()


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def _within(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}."
    return {name[len(start) :]: each for name, each in tensors.items() if name.startswith(start)}
