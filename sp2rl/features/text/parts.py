"""Tags and migrations in model files: the features of tokens."""

from sp2rl.features.magnitudes import Magnitudes
from sp2rl.features.text.number_columns import NumberColumns
from sp2rl.stored import StoredClass, StoredState


def _leave_tokens_unscaled(state: StoredState) -> None:
    if fitted := state.fitted:
        sizes = {"vectors": fitted["width_"] + 1, "named features": len(fitted["vocabulary_"])}
        magnitudes = Magnitudes.unscaled(sizes.get(fitted["form_"], 0))
        fitted |= {"numbers_": NumberColumns(), "magnitudes_": magnitudes, "keys_": [], "tags_": {}}


PARTS = [
    StoredClass(
        "sequence-features",
        "sp2rl.features.text.sequences:SequenceFeatures",
        _leave_tokens_unscaled,
    ),
    StoredClass("number-columns", "sp2rl.features.text.number_columns:NumberColumns"),
]
