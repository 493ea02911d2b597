"""Tags and migrations in model files: transduction."""

from sp2rl.stored import StoredClass, StoredState


def _without_brackets(state: StoredState) -> None:
    if state.fitted:
        state.fitted["brackets_"] = ""


def _expecting_unknown_symbols(state: StoredState) -> None:
    """Such a model refused no input for a symbol that it had not seen."""
    if state.fitted:
        state.fitted["novelty_"] = 1.0


PARTS = [
    StoredClass("transduction", "sp2rl.tasks.transduction.task:Transduction", _without_brackets),
    StoredClass(
        "rewrites", "sp2rl.tasks.transduction.rewrites:Rewrites", _expecting_unknown_symbols
    ),
]
