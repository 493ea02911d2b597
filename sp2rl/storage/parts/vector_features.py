"""The features of vectors, signals and images, and the tasks on the last two."""

import numpy as np

from sp2rl.features.tables.quantiles import NO_QUANTILES
from sp2rl.storage.part import Part, State


def _keep_plain_columns(state: State) -> None:
    if state.fitted:
        state.fitted |= {"compared_": None, "brightness_": None, "quantiles_": NO_QUANTILES}
        state.fitted |= {"rounded_": True, "not_pixels_": np.empty(0, np.int32)}


def _match_exactly(state: State) -> None:
    if state.fitted:
        means = [None] * len(state.fitted["text_columns_"])
        state.fitted |= {"means_": means, "exact_": True}


def _unnamed_channels(state: State) -> None:
    if state.fitted:
        state.fitted["names_"] = None


def _without_void(state: State) -> None:
    if state.fitted:
        palette = state.fitted["palette_"]
        state.fitted["palette_"] = None if palette is None else palette.astype(np.float64)
        state.fitted |= {"void_": None, "has_background_": True, "brightness_": None}


def _without_counts(state: State) -> None:
    if state.fitted:
        state.fitted["counted_"] = None


PARTS = [
    Part("vector-task", "sp2rl.tasks.common.vector:VectorTask"),
    Part("vector-features", "sp2rl.features.tables.vectors:VectorFeatures", _keep_plain_columns),
    Part("schema", "sp2rl.features.tables.schema:Schema", _match_exactly),
    Part("keys", "sp2rl.features.tables.keys:Keys"),
    Part("brightness", "sp2rl.features.brightness:Brightness"),
    Part("quantiles", "sp2rl.features.tables.quantiles:Quantiles"),
    Part("scaling", "sp2rl.features.tables.scaling:Scaling"),
    Part("landmarks", "sp2rl.features.tables.landmarks:Landmarks"),
    Part("ocr", "sp2rl.tasks.ocr.task:OCR"),
    Part("vowel", "sp2rl.tasks.vowel.task:VowelDuration"),
    Part("frame-features", "sp2rl.tasks.vowel.features:FrameFeatures", _unnamed_channels),
    Part("segmentation", "sp2rl.tasks.segmentation.task:Segmentation", _without_void),
    Part("planes", "sp2rl.tasks.segmentation.features:Planes", _without_counts),
]
