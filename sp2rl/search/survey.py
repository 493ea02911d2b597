"""Walk a task in plain Python at random, to learn its actions, its features and its sizes."""

import pickle
import random
from collections import Counter
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from sp2rl.component import Component
from sp2rl.errors import TaskError
from sp2rl.search.named import ActionNames, FeatureNames, name_of, named_values
from sp2rl.search.nodes import BIAS, legal_actions, stepper

if TYPE_CHECKING:
    from sp2rl.search.objects import Task

Chooser = Callable[[list[Any]], Any]

_LONGEST_WALK = 20_000
_ENOUGH_WALKS = 300
_MOST_SPARE_WEIGHTS = 1 << 22
_MOST_LATTICE_STEPS = 100_000


class Survey(Component):
    """What the training inputs showed.

    actions: None where an action's number is its place in the state's list.
    mutates: whether `step` changes the state that it is given.
    ragged: whether one input has paths of different lengths.
    widest, headroom: the most actions in a state, and the factor to allow above what a walk finds.
    width: the most distinct keys after a step, if that does not vary with the input.
    """

    features: FeatureNames
    shared: FeatureNames
    actions: ActionNames | None
    mutates: bool
    ragged: bool
    widest: int
    headroom: int
    width: int | None


class Walker:
    """Walks one input's paths."""

    def __init__(self, task: "Task", x: Any, mutates: bool) -> None:
        self.task, self.x, self.step = task, x, stepper(task, mutates)

    def walk(self, choose: Chooser) -> Iterator[tuple[Any, list[Any]]]:
        """Each state that is not done, with its actions."""
        state, taken = self.task.start(self.x), list[Any]()
        limit = self.task.max_steps(self.x)
        while not self.task.done(self.x, state):
            if len(taken) >= (_LONGEST_WALK if limit is None else limit):
                raise TaskError(
                    f"endless episode: the input {self.x!r:.200} is not done after {len(taken):,} "
                    f"steps, which begin {taken[:8]!r:.200}; if that is right, give max_steps()"
                )
            actions = self.actions(state)
            yield state, actions
            taken.append(choose(actions))
            state = self.step(self.x, state, taken[-1])

    def actions(self, state: Any) -> list[Any]:
        actions = legal_actions(self.task, self.x, state)
        if not actions:
            raise TaskError(
                f"dead end: the state {state!r:.200} of the input {self.x!r:.200} is not done "
                "and has no action"
            )
        return actions

    def widths(self) -> list[int]:
        """How many actions each state of a random path has. No other input affects the path."""
        return [len(actions) for _, actions in self.walk(random.Random(0).choice)]

    def lattice_width(self, budget: int) -> int | None:
        """The most distinct keys after any step, or None if that takes over `budget` steps."""
        layer, widest = [self.task.start(self.x)], 1
        while layer:
            open_states = [state for state in layer if not self.task.done(self.x, state)]
            moves = [(state, action) for state in open_states for action in self.actions(state)]
            if (budget := budget - len(moves)) < 0:
                return None
            children = (self.step(self.x, state, action) for state, action in moves)
            keyed = {
                self.task.key(self.x, child): child
                for child in children
                if not self.task.done(self.x, child)
            }
            layer = list(keyed.values())
            widest = max(widest, len(layer))
        return widest


def survey(task: "Task", X: list[Any]) -> Survey:
    mutates = any(_mutates(task, x) for x in X[:20])
    walkers = [Walker(task, x, mutates) for x in X]
    rng, seen = random.Random(0), _Seen(task)
    for walker in walkers:
        seen.add(walker, [rng.choice] * max(2, _ENOUGH_WALKS // len(X)))
    actions = seen.action_names(len(X))
    return Survey(
        features=_feature_names(seen.features, len(actions or ())),
        shared=_feature_names(seen.shared, 1),
        actions=actions,
        mutates=mutates,
        ragged=seen.ragged,
        widest=seen.widest,
        headroom=4 if seen.widens else 1,
        width=_constant_width(walkers, seen.lengths) if task.gives("key") else None,
    )


class _Seen:
    def __init__(self, task: "Task") -> None:
        self._task = task
        self._per_action, self._joint = task.gives("features"), task.gives("action_features")
        self.features = {BIAS[0]} if self._per_action else set[str]()
        self.shared = {BIAS[0]} if self._joint else set[str]()
        self.offers = Counter[str]()
        self.lengths: list[int] = []
        self.widest, self.widens, self.ragged = 1, False, False

    def add(self, walker: Walker, choosers: list[Chooser]) -> None:
        lengths, offered = set(), set[str]()
        for choose in choosers:
            widths = []
            for state, actions in walker.walk(choose):
                widths.append(len(actions))
                self._add_features(walker.x, state, actions)
                offered.update(map(name_of, actions) if self._per_action else ())
            lengths.add(len(widths))
            self.widest = max([self.widest, *widths])
            self.widens |= bool(widths) and max(widths) > widths[0]
        self.ragged |= len(lengths) > 1
        self.lengths.append(max(lengths))
        self.offers.update(offered)

    def action_names(self, n_examples: int) -> ActionNames | None:
        """Actions that depend on the input leave room for some that only later inputs have."""
        if not self._per_action:
            return None
        closed = all(2 * offers > n_examples for offers in self.offers.values())
        spare = max(32, 2 * self.widest) if self._joint else 0 if closed else 8
        return ActionNames(
            names=sorted(self.offers, key=lambda name: (len(name) * name.isdigit(), name)),
            spare=max(spare, (self._task.max_actions or 0) - len(self.offers)),
        )

    def _add_features(self, x: Any, state: Any, actions: list[Any]) -> None:
        if self._per_action:
            self.features.update(map(itemgetter(0), named_values(self._task.features(x, state))))
        for action in actions if self._joint else ():
            features = self._task.action_features(x, state, action)
            self.shared.update(map(itemgetter(0), named_values(features)))


def _feature_names(names: set[str], n_actions: int) -> FeatureNames:
    spare = max(min(2 * len(names), _MOST_SPARE_WEIGHTS // max(n_actions, 1)), 256)
    return FeatureNames(names=sorted(names), spare=spare if names else 0)


def _constant_width(walkers: list[Walker], lengths: list[int]) -> int | None:
    """Measured on the longest input and on others down to the median length."""
    order = sorted(range(len(walkers)), key=lengths.__getitem__, reverse=True)
    sample = dict.fromkeys(order[len(order) * eighth // 8] for eighth in range(5))
    widths = {walkers[example].lattice_width(_MOST_LATTICE_STEPS) for example in sample}
    return widths.pop() if len(widths) == 1 else None


def _mutates(task: "Task", x: Any) -> bool:
    """A false alarm costs only the time of copying states."""
    rng, state = random.Random(0), task.start(x)
    for _ in range(50):
        actions = [] if task.done(x, state) else legal_actions(task, x, state)
        if not actions:
            break
        before = _snapshot(state)
        after = task.step(x, state, rng.choice(actions))
        if _snapshot(state) != before:
            return True
        state = state if after is None else after
    return False


def _snapshot(state: Any) -> Any:
    try:
        return pickle.dumps(state)
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(getattr(state, "__dict__", state))
