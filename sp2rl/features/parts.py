"""Tags and migrations in model files: the features that several kinds of input share."""

from sp2rl.stored import StoredClass, StoredState


def _read_numbers_as_text(state: StoredState) -> None:
    state.params["numbers_as_text"] = True


PARTS = [
    StoredClass("magnitudes", "sp2rl.features.magnitudes:Magnitudes"),
    StoredClass("vocabulary", "sp2rl.features.vocabulary:Vocabulary", _read_numbers_as_text),
    StoredClass("rows", "sp2rl.features.rows:Rows"),
    StoredClass("joint-scale", "sp2rl.features.joint_scale:JointScale"),
    StoredClass("brightness", "sp2rl.features.brightness:Brightness"),
]
