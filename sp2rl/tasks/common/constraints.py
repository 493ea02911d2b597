"""Constraints on stored attributes that only the tasks over tokens need."""

from typing import Any

from sp2rl.constraints import Constraint
from sp2rl.storage.soundness import check_part


class Among(Constraint):
    """Every item of a list is also in the owner's attribute or property `name`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fault(self, value: Any, owner: object) -> str:
        strays = set(value) - set(getattr(owner, self.name))
        return f"holds {strays.pop()!r:.40}, which is not in {self.name}" if strays else ""


class FieldsOf(Constraint):
    """A dictionary holds the fields of a dataclass, and they meet what that class declares.

    The loader checks the type of each field that has a constraint, or is keyword-only and required.
    """

    def __init__(self, cls: type) -> None:
        self.cls = cls

    def fault(self, value: Any, owner: object) -> str:
        try:
            check_part(self.cls(**value))
        except (TypeError, ValueError) as error:
            return f"is not a valid {self.cls.__name__}: {error}"
        return ""
