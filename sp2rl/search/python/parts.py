"""Tags and migrations in model files: tasks in plain Python."""

from sp2rl.features.magnitudes import Magnitudes
from sp2rl.stored import StoredClass, StoredState


def _expect_no_keys(state: StoredState) -> None:
    state.params["keys"] = []


def _expect_no_focus(state: StoredState) -> None:
    state.params["focus"] = None


def _leave_names_unscaled(state: StoredState) -> None:
    state.params |= {"magnitudes": Magnitudes.unscaled(len(state.params["names"])), "raw": True}


PARTS = [
    StoredClass("python-task", "sp2rl.search.python.task:Task"),
    StoredClass("survey", "sp2rl.search.python.survey:Survey", _expect_no_keys, _expect_no_focus),
    StoredClass("focus-survey", "sp2rl.search.python.focus:FocusSurvey"),
    StoredClass("symbol-names", "sp2rl.search.python.focus:SymbolNames"),
    StoredClass("item-form", "sp2rl.search.python.item_form:ItemForm"),
    StoredClass("action-names", "sp2rl.search.python.named:ActionNames"),
    StoredClass("feature-names", "sp2rl.search.python.named:FeatureNames", _leave_names_unscaled),
]
