"""Gymnasium ids. Classes are given as text, so that registering imports none of them."""

from typing import Any

import gymnasium

from sp2rl.catalog import TASKS
from sp2rl.envs.options import SharedTuple
from sp2rl.envs.specs import StructuredSpec


def register(task: Any, name: str | None = None, data: Any = None) -> str:
    """Give a task, or its class, the id `sp2rl/<name>-v0`, and return that id.

    `name` is by default the class's; one with a `/` is the whole id. `data` is the default data.
    """
    from sp2rl.envs.scenario import as_task

    task = as_task(task)
    name = name or type(task).__name__
    if isinstance(data, tuple | list):
        data = SharedTuple(data)
    return _register(name if "/" in name else f"sp2rl/{name}-v0", task=task, data=data)


def register_built_in() -> None:
    for name, entry in TASKS.items():
        identifier = f"sp2rl/{entry.class_name}-v0"
        if identifier not in gymnasium.registry:
            _register(identifier, task=name)


def _register(identifier: str, **defaults: Any) -> str:
    gymnasium.register(
        identifier,
        entry_point="sp2rl.envs.single:StructuredEnv",
        vector_entry_point="sp2rl.envs.vector:StructuredVectorEnv",
        # The environment checks the order of calls itself, and a wrapper would slow each step.
        order_enforce=False,
        disable_env_checker=True,
        kwargs=defaults,
    )
    gymnasium.registry[identifier] = StructuredSpec.of(gymnasium.registry[identifier])
    return identifier
