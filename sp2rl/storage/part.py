"""How a model file names a class of sp2rl, and how that class's stored state is brought up to date."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class State:
    """A component's parameters and fitted attributes, or a record's fields in `fitted`.

    The parts inside it are objects already, and up to date.
    """

    params: dict[str, Any]
    fitted: dict[str, Any]


Migration = Callable[[State], None]
"""Changes a state of one version into that of the next. An unfitted part has an empty `fitted`."""


class Part:
    """`tag` is the class's name in files, and never changes. `target` says where the class is now.

    The state's version starts at 1, and each of the `migrations` raises it by one.
    """

    def __init__(self, tag: str, target: str, *migrations: Migration) -> None:
        self.tag, self.target, self.migrations = tag, target, migrations

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)
