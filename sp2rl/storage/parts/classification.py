"""Multiclass and multilabel classification."""

from sp2rl.storage.part import Part, State


def _without_notations(state: State) -> None:
    if state.fitted:
        state.fitted["notations_"] = {}


PARTS = [
    Part("table-task", "sp2rl.tasks.common.table_task:TableTask", _without_notations),
    Part("multiclass", "sp2rl.tasks.multiclass.task:Multiclass"),
    Part("multilabel", "sp2rl.tasks.multilabel.task:Multilabel"),
]
