"""The features of tokens, and what tasks in plain Python learn."""

from sp2rl.storage.part import Part, State


def _read_numbers_as_text(state: State) -> None:
    state.params["numbers_as_text"] = True


PARTS = [
    Part("sequence-task", "sp2rl.tasks.sequence:SequenceTask"),
    Part("sequence-features", "sp2rl.features.sequences:SequenceFeatures"),
    Part("vocabulary", "sp2rl.features.vocabulary:Vocabulary", _read_numbers_as_text),
    Part("rows", "sp2rl.features.rows:Rows"),
    Part("python-task", "sp2rl.search.objects:Task"),
    Part("joint-task", "sp2rl.decoders.joint_task:JointTask"),
    Part("survey", "sp2rl.search.survey:Survey"),
    Part("action-names", "sp2rl.search.named:ActionNames"),
    Part("feature-names", "sp2rl.search.named:FeatureNames"),
]
