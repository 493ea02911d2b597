"""The keyword arguments that the single and the vector environment share."""

from dataclasses import dataclass, field, fields
from typing import Any

from sp2rl.errors import check_choice, check_flag


class SharedTuple(tuple[Any, ...]):
    """Data in an environment's spec, which Gymnasium would otherwise copy for every wrapper."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "SharedTuple":
        return self

    def __repr__(self) -> str:
        return "(X, Y)"


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `StructuredEnv`. Whatever is not named here is a parameter of the task."""

    like: Any = None
    encoding: str = "utf-8"
    format: str | None = None
    observation: str | None = None
    observation_size: int | None = None
    slot_size: int | None = None
    max_actions: int | None = None
    max_items: int | None = None
    max_path_length: int | None = None
    reward: str = "final"
    oracle_costs: bool = False
    strict: bool = False
    shuffle: bool = True
    task_parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def names(cls) -> list[str]:
        return [option.name for option in fields(cls) if option.name != "task_parameters"]

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "Options":
        own = {name: keywords[name] for name in cls.names() if name in keywords}
        return cls(**own, task_parameters={k: v for k, v in keywords.items() if k not in own})

    def keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()} | self.task_parameters

    def __post_init__(self) -> None:
        check_choice("reward", self.reward, ("final", "dense"))
        for name in ("oracle_costs", "strict", "shuffle"):
            check_flag(name, getattr(self, name))
