"""Tags and migrations in model files: the base classes of the tasks."""

from sp2rl.stored import StoredClass, StoredState


def _without_notations(state: StoredState) -> None:
    if state.fitted:
        state.fitted["notations_"] = {}


def _without_layout(state: StoredState) -> None:
    if state.fitted:
        state.fitted["layout_"] = None


PARTS = [
    StoredClass("table-task", "sp2rl.tasks.common.table_task:TableTask", _without_notations),
    StoredClass("tagger", "sp2rl.tasks.common.tagger:Tagger", _without_layout),
    StoredClass("sequence-task", "sp2rl.tasks.common.sequence:SequenceTask"),
    StoredClass("vector-task", "sp2rl.tasks.common.vector:VectorTask"),
]
