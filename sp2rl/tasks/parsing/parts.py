"""Tags and migrations in model files: parsing."""

from sp2rl.stored import StoredClass, StoredState


def _without_usual_tags(state: StoredState) -> None:
    if state.fitted:
        state.fitted |= {"usual_tags_": None, "main_tags_": {}}


def _without_extra_attributes(state: StoredState) -> None:
    if state.fitted:
        state.fitted["extra_attributes_"] = []


PARTS = [
    StoredClass(
        "parsing",
        "sp2rl.tasks.parsing.task:Parsing",
        _without_usual_tags,
        _without_extra_attributes,
    ),
    StoredClass("usual-tags", "sp2rl.tasks.parsing.usual_tags:UsualTags"),
]
