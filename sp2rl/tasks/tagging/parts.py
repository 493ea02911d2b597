"""Tags and migrations in model files: tagging."""

from sp2rl.stored import StoredClass

PARTS = [
    StoredClass("labelling", "sp2rl.tasks.tagging.task:Labelling"),
    StoredClass("tagging", "sp2rl.tasks.tagging.task:Tagging"),
]
