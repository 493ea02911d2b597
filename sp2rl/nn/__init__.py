"""PyTorch networks as scorers, and layers and losses for a training loop of one's own.

They need the extra `nn`. Names are imported when first used.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sp2rl import extras

_TARGETS: dict[str, str] = {
    "CRF": "crf",
    "ForbiddenTransitions": "crf_constraints",
    "forbidden_by_labels": "crf_constraints",
    "expected_cost": "losses",
    "oracle_cross_entropy": "losses",
    "structured_hinge_loss": "losses",
    "wap_loss": "losses",
    "RawExtractor": "sb3",
}
__all__ = [*_TARGETS]

if not TYPE_CHECKING:  # Or a type checker would take any misspelt name.

    def __getattr__(name: str) -> Any:
        if name not in _TARGETS:
            raise AttributeError(f"module 'sp2rl.nn' has no attribute {name!r}")
        extras.require("nn", "torch")
        return resolve_name(f"sp2rl.nn.{_TARGETS[name]}:{name}")
