"""Parsing, transduction and word ordering."""

from sp2rl.storage.part import Part, State


def _without_usual_tags(state: State) -> None:
    if state.fitted:
        state.fitted |= {"usual_tags_": None, "main_tags_": {}}


def _without_text(state: State) -> None:
    if state.fitted:
        state.fitted |= {"later_words_": {}, "text_": None}


def _without_brackets(state: State) -> None:
    if state.fitted:
        state.fitted["brackets_"] = ""


def _expecting_unknown_symbols(state: State) -> None:
    """Such a model refused no input for a symbol that it had not seen."""
    if state.fitted:
        state.fitted["novelty_"] = 1.0


PARTS = [
    Part("parsing", "sp2rl.tasks.parsing.task:Parsing", _without_usual_tags),
    Part("usual-tags", "sp2rl.tasks.parsing.usual_tags:UsualTags"),
    Part("transduction", "sp2rl.tasks.transduction.task:Transduction", _without_brackets),
    Part("rewrites", "sp2rl.tasks.transduction.rewrites:Rewrites", _expecting_unknown_symbols),
    Part("ordering", "sp2rl.tasks.ordering.task:WordOrdering"),
    Part("lexicon", "sp2rl.tasks.ordering.lexicon:Lexicon", _without_text),
    Part("ngrams", "sp2rl.tasks.ordering.ngrams:NGrams"),
]
