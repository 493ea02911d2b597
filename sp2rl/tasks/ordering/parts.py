"""Tags and migrations in model files: word ordering."""

from sp2rl.stored import StoredClass, StoredState


def _without_text(state: StoredState) -> None:
    if state.fitted:
        state.fitted |= {"later_words_": {}, "text_": None}


PARTS = [
    StoredClass("ordering", "sp2rl.tasks.ordering.task:WordOrdering"),
    StoredClass("lexicon", "sp2rl.tasks.ordering.lexicon:Lexicon", _without_text),
    StoredClass("ngrams", "sp2rl.tasks.ordering.ngrams:NGrams"),
]
