"""Tags and migrations in model files: vowel duration."""

from sp2rl.stored import StoredClass, StoredState


def _unnamed_channels(state: StoredState) -> None:
    if state.fitted:
        state.fitted["names_"] = None


PARTS = [
    StoredClass("vowel", "sp2rl.tasks.vowel.task:VowelDuration"),
    StoredClass("frame-features", "sp2rl.tasks.vowel.features:FrameFeatures", _unnamed_channels),
]
