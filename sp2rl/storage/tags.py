"""All the classes of sp2rl that a model file may hold, gathered from each folder's `parts.py`."""

from importlib import import_module

from sp2rl.catalog import TASKS
from sp2rl.stored import StoredClass

_FOLDERS = [
    "sp2rl.storage",
    "sp2rl.search.python",
    "sp2rl.nn",
    "sp2rl.features",
    "sp2rl.features.tables",
    "sp2rl.features.text",
    "sp2rl.tasks.common",
    *(entry.target.rpartition(".")[0] for entry in TASKS.values()),
]

STORED_CLASSES: list[StoredClass] = [
    stored for folder in _FOLDERS for stored in import_module(f"{folder}.parts").PARTS
]
BY_TAG = {stored.tag: stored for stored in STORED_CLASSES}
BY_TARGET = {stored.target: stored for stored in STORED_CLASSES}
