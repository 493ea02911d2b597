"""Tags and migrations in model files: chunking."""

from sp2rl.stored import StoredClass, StoredState


def _letters_first(state: StoredState) -> None:
    if state.fitted:
        spelling = state.fitted["spelling_"]
        spelling |= {"style": "prefix", "outside": "o" if spelling["lower_case"] else "O"}


PARTS = [
    StoredClass("chunking", "sp2rl.tasks.chunking.task:Chunking", _letters_first),
]
