"""Tags and migrations in model files: segmentation."""

import numpy as np

from sp2rl.stored import StoredClass, StoredState


def _without_void(state: StoredState) -> None:
    if state.fitted:
        palette = state.fitted["palette_"]
        state.fitted["palette_"] = None if palette is None else palette.astype(np.float64)
        state.fitted |= {"void_": None, "has_background_": True, "brightness_": None}


def _without_counts(state: StoredState) -> None:
    if state.fitted:
        state.fitted["counted_"] = None


PARTS = [
    StoredClass("segmentation", "sp2rl.tasks.segmentation.task:Segmentation", _without_void),
    StoredClass("planes", "sp2rl.tasks.segmentation.features:Planes", _without_counts),
]
