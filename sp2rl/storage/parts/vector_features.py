"""The features of vectors, signals and images, and the tasks on the last two."""

from sp2rl.storage.part import Part, State


def _compare_all_columns(state: State) -> None:
    if state.fitted:
        state.fitted["compared_"] = None


PARTS = [
    Part("vector-task", "sp2rl.tasks.vector:VectorTask"),
    Part("vector-features", "sp2rl.features.vectors:VectorFeatures", _compare_all_columns),
    Part("schema", "sp2rl.features.schema:Schema"),
    Part("scaling", "sp2rl.features.scaling:Scaling"),
    Part("landmarks", "sp2rl.features.landmarks:Landmarks"),
    Part("ocr", "sp2rl.tasks.ocr:OCR"),
    Part("vowel", "sp2rl.tasks.vowel:VowelDuration"),
    Part("frame-features", "sp2rl.features.frames:FrameFeatures"),
    Part("segmentation", "sp2rl.tasks.segmentation:Segmentation"),
    Part("planes", "sp2rl.features.pixels:Planes"),
]
