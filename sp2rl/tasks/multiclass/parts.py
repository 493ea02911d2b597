"""Tags and migrations in model files: multiclass classification."""

from sp2rl.stored import StoredClass

PARTS = [
    StoredClass("multiclass", "sp2rl.tasks.multiclass.task:Multiclass"),
]
