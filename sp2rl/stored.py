"""How a model file names a class of sp2rl, and how an older state of it is brought up to date.

A folder lists its stored classes as `PARTS` in its `parts.py`. Every such file is imported
whenever a model is loaded, so it gives classes as text, and imports no task.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class StoredState:
    """What a model file holds of one object, by name, before the object is built.

    A component has `params` and `fitted`, which is empty if it was never fitted. A record has
    its fields in `fitted`. Components and records among the values are built and up to date.
    """

    params: dict[str, Any]
    fitted: dict[str, Any]


Migration = Callable[[StoredState], None]
"""Changes a state of one version, in place, into a state of the next that predicts the same."""


class StoredClass:
    """A class that a model file may hold.

    A base class is listed too if its subclasses, users' own included, store state that it defines.

    Parameters
    ----------
    tag : str
        The name of the class in model files. It never changes.
    target : str
        Where the class is now, as `module:name`.
    *migrations : callable
        One for each change of the stored state, oldest first.
    """

    def __init__(self, tag: str, target: str, *migrations: Migration) -> None:
        self.tag, self.target, self.migrations = tag, target, migrations

    @property
    def version(self) -> int:
        """The version of the state: 1 at first, and one more with each migration."""
        return 1 + len(self.migrations)
