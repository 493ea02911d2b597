"""Tags and migrations in model files: multilabel classification."""

from sp2rl.stored import StoredClass

PARTS = [
    StoredClass("multilabel", "sp2rl.tasks.multilabel.task:Multilabel"),
]
