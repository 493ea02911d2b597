"""Tags and migrations in model files: the features of vectors and tables."""

import numpy as np

from sp2rl.features.tables.quantiles import NO_QUANTILES
from sp2rl.stored import StoredClass, StoredState


def _keep_plain_columns(state: StoredState) -> None:
    if state.fitted:
        state.fitted |= {"compared_": None, "brightness_": None, "quantiles_": NO_QUANTILES}
        state.fitted |= {"rounded_": True, "not_pixels_": np.empty(0, np.int32)}


def _without_axes(state: StoredState) -> None:
    if state.fitted:
        state.fitted["axes_"] = []


def _match_exactly(state: StoredState) -> None:
    if state.fitted:
        means = [None] * len(state.fitted["text_columns_"])
        state.fitted |= {"means_": means, "exact_": True}


PARTS = [
    StoredClass(
        "vector-features",
        "sp2rl.features.tables.vectors:VectorFeatures",
        _keep_plain_columns,
        _without_axes,
    ),
    StoredClass("schema", "sp2rl.features.tables.schema:Schema", _match_exactly),
    StoredClass("keys", "sp2rl.features.tables.keys:Keys"),
    StoredClass("quantiles", "sp2rl.features.tables.quantiles:Quantiles"),
    StoredClass("scaling", "sp2rl.features.tables.scaling:Scaling"),
    StoredClass("landmarks", "sp2rl.features.tables.landmarks:Landmarks"),
]
