"""Tags and migrations in model files: parsing."""

from sp2rl.stored import StoredClass, StoredState


def _without_usual_tags(state: StoredState) -> None:
    if state.fitted:
        state.fitted |= {"usual_tags_": None, "main_tags_": {}}


PARTS = [
    StoredClass("parsing", "sp2rl.tasks.parsing.task:Parsing", _without_usual_tags),
    StoredClass("usual-tags", "sp2rl.tasks.parsing.usual_tags:UsualTags"),
]
