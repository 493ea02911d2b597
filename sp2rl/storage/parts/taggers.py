"""Chunking and tagging."""

from sp2rl.storage.part import Part, State


def _without_layout(state: State) -> None:
    if state.fitted:
        state.fitted["layout_"] = None


def _letters_first(state: State) -> None:
    if state.fitted:
        spelling = state.fitted["spelling_"]
        spelling |= {"style": "prefix", "outside": "o" if spelling["lower_case"] else "O"}


PARTS = [
    Part("tagger", "sp2rl.tasks.common.tagger:Tagger", _without_layout),
    Part("chunking", "sp2rl.tasks.chunking.task:Chunking", _letters_first),
    Part("labelling", "sp2rl.tasks.tagging.task:Labelling"),
    Part("tagging", "sp2rl.tasks.tagging.task:Tagging"),
]
