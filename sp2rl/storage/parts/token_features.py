"""The features of tokens, and what tasks in plain Python learn."""

import numpy as np

from sp2rl.features.joint_scale import JointScale
from sp2rl.features.magnitudes import Magnitudes
from sp2rl.features.text.number_columns import NumberColumns
from sp2rl.storage.part import Part, State


def _read_numbers_as_text(state: State) -> None:
    state.params["numbers_as_text"] = True


def _leave_tokens_unscaled(state: State) -> None:
    if fitted := state.fitted:
        sizes = {"vectors": fitted["width_"] + 1, "named features": len(fitted["vocabulary_"])}
        magnitudes = Magnitudes.unscaled(sizes.get(fitted["form_"], 0))
        fitted |= {"numbers_": NumberColumns(), "magnitudes_": magnitudes, "keys_": [], "tags_": {}}


def _leave_names_unscaled(state: State) -> None:
    state.params |= {"magnitudes": Magnitudes.unscaled(len(state.params["names"])), "raw": True}


def _expect_no_keys(state: State) -> None:
    state.params["keys"] = []


def _leave_joint_features_unscaled(state: State) -> None:
    if state.fitted:
        state.fitted["scale_"] = JointScale.unscaled(np.ones(state.fitted["size_"], bool))


PARTS = [
    Part("sequence-task", "sp2rl.tasks.common.sequence:SequenceTask"),
    Part(
        "sequence-features",
        "sp2rl.features.text.sequences:SequenceFeatures",
        _leave_tokens_unscaled,
    ),
    Part("number-columns", "sp2rl.features.text.number_columns:NumberColumns"),
    Part("magnitudes", "sp2rl.features.magnitudes:Magnitudes"),
    Part("vocabulary", "sp2rl.features.vocabulary:Vocabulary", _read_numbers_as_text),
    Part("rows", "sp2rl.features.rows:Rows"),
    Part("python-task", "sp2rl.search.python.task:Task"),
    Part("joint-task", "sp2rl.search.joint_task:JointTask", _leave_joint_features_unscaled),
    Part("joint-scale", "sp2rl.features.joint_scale:JointScale"),
    Part("survey", "sp2rl.search.python.survey:Survey", _expect_no_keys),
    Part("action-names", "sp2rl.search.python.named:ActionNames"),
    Part("feature-names", "sp2rl.search.python.named:FeatureNames", _leave_names_unscaled),
]
