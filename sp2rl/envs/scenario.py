"""From an environment's arguments to its encoded examples and the form of its observations."""

import copy
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any
from uuid import UUID, uuid4

import numpy as np

from sp2rl import catalog
from sp2rl.envs.options import Options, SharedTuple
from sp2rl.errors import InputError, check_choice
from sp2rl.policies.observations import Observer, check_sizes
from sp2rl.policies.raw import RawExamples, RawLayout, with_room
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.search.files import read_examples
from sp2rl.search.task import SearchTask, check_is_search_task


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """What never changes in an environment, so its copies and its spec share it."""

    batch: SearchBatch
    observer: Observer
    raw: RawExamples | None
    identity: UUID = field(default_factory=uuid4)
    """The same wherever `batch` is, in any process."""
    arguments: tuple[Any, ...] = ()
    """The task, the data and the keywords from which a spec's JSON can make it again."""

    @classmethod
    def of(cls, batch: SearchBatch, observer: Observer, like: "Scenario | None") -> "Scenario":
        """It shares with `like` what was made of the same batch."""
        known = like.raw if like else None
        raw = RawExamples.of(observer.raw, batch, known) if observer.raw else None
        if like and like.batch is batch:
            return cls(batch, observer, raw, like.identity)
        return cls(batch, observer, raw)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Scenario":
        return self


def build_scenario(task: Any, data: Any, options: Options) -> Scenario:
    scenario = _new_scenario(task, data, options)
    if isinstance(data, tuple | list):
        data = SharedTuple((scenario.batch.X, scenario.batch.Y))
    like = options.like
    if not isinstance(like, str | PathLike | None):
        like = scenario_of(like) or scenario.batch.task
    return replace(scenario, arguments=(task, data, options.keywords() | {"like": like}))


def _new_scenario(task: Any, data: Any, options: Options) -> Scenario:
    like = scenario_of(options.like)
    task, prepared = _choose_task(task, like.batch.task if like else options.like, options)
    if like and data is None:
        return Scenario.of(like.batch, _observer(like.batch, like, options), like)
    X, Y = read_examples(task, data, options.encoding, options.format)
    if Y is None:
        raise InputError("an environment needs the gold outputs Y, for its reward")
    batch = (Batch.for_more_training if prepared else Batch.for_training)(task, X, Y).searchable()
    if not len(batch):
        raise InputError("an environment needs at least one example")
    return Scenario.of(batch, _observer(batch, like, options), like)


def scenario_of(env: Any) -> Scenario | None:
    found = getattr(getattr(env, "unwrapped", None), "scenario", env)
    return found if isinstance(found, Scenario) else None


def as_task(task: Any) -> SearchTask:
    """From a task, its class or its name."""
    task = task() if isinstance(task, type) else catalog.build("task", task, catalog.TASKS)
    check_is_search_task(task)
    return task


def _choose_task(task: Any, like: Any, options: Options) -> tuple[SearchTask, bool]:
    """The task, and whether it already has its vocabulary."""
    task = as_task(task)
    changes = options.task_parameters
    for name in changes:
        check_choice("option", name, ["data", "render_mode", *Options.names(), *task.get_params()])
    if like is None and not task.fitted_attributes():
        return copy.deepcopy(task).set_params(**changes) if changes else task, False
    if isinstance(like, str | PathLike):
        from sp2rl.storage.model_file import load

        like = load(like, trusted=[type(task)])
    shared = task if like is None else getattr(like, "task_", like)
    if not isinstance(shared, SearchTask):
        raise InputError(f"like must be an sp2rl environment or a fitted model, not {like!r:.80}")
    if not isinstance(shared, type(task)):
        raise InputError(f"like is for {type(shared).__name__}, not {type(task).__name__}")
    for name, value in changes.items():
        if repr(value) != repr(kept := shared.get_params()[name]):
            raise InputError(f"{name}={value!r} cannot be set: the shared task has {name}={kept!r}")
    return shared, bool(shared.fitted_attributes())


def _observer(batch: SearchBatch, like: Scenario | None, options: Options) -> Observer:
    inherited = like.observer if like else None
    usual = inherited.form if inherited else "dense"
    form = usual if options.observation is None else options.observation
    if inherited and form == inherited.form:
        observer = inherited
    else:
        n_actions = inherited.layout.n_actions if inherited else _default_actions(batch)
        observer = Observer.for_layout(batch.layout._replace(n_actions=n_actions), form)
        if form == "sparse":
            longest, most = _longest_row(batch), max(int(batch.inputs.max_features), 1)
            observer = observer.resized(with_room(longest) + most, most, None)
    if form == "raw":
        observer = replace(observer, raw=_raw_layout(batch, like, options))
    elif (options.max_items, options.max_path_length) != (None, None):
        raise InputError('max_items and max_path_length are sizes of observation="raw" only')
    slot_size = options.slot_size
    if slot_size is None and not batch.layout.n_features:
        slot_size = options.observation_size
    observer = observer.resized(options.observation_size, slot_size, options.max_actions)
    observer.check_fits(batch.layout)
    if form == "sparse" and _longest_row(batch) > observer.blocks.state_size:
        needed = _longest_row(batch) + batch.inputs.max_features
        raise InputError(
            f"to list every feature of a state, observation_size must be {needed} or more"
        )
    return observer


def _raw_layout(batch: SearchBatch, like: Scenario | None, options: Options) -> RawLayout:
    """Follow `like` back to a raw environment, or else learn from the data of the first one."""
    sizes = options.max_items, options.max_path_length, options.observation_size
    check_sizes(max_items=sizes[0], max_path_length=sizes[1], observation_size=sizes[2])
    if options.slot_size is not None:
        raise InputError("raw observations have no slots of features: leave out slot_size")
    while like and not like.raw:
        batch, like = like.batch, scenario_of(like.arguments[2]["like"]) if like.arguments else None
    layout = like.raw.layout if like and like.raw else RawLayout.learned_from(batch, sizes[0])
    return layout.resized(*sizes)


def _default_actions(batch: SearchBatch) -> int:
    """Where the number of candidates varies, new data may well bring a few more."""
    count = max(batch.layout.n_actions, 1)
    varies = not batch.layout.n_features and batch.task.action_names() is None
    return with_room(count) if varies else count


def _longest_row(batch: SearchBatch) -> int:
    return int(np.diff(batch.inputs.rows.starts).max(initial=0))
