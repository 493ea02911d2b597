"""Walk a task in plain Python at random, to learn its actions, its features and its sizes."""

import pickle
import random
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from sp2rl.component import Component
from sp2rl.errors import TaskError
from sp2rl.features import familiarity
from sp2rl.features.dictionaries import named_features
from sp2rl.features.magnitudes import Magnitudes
from sp2rl.search.python.named import ActionNames, FeatureNames, name_of, named_values
from sp2rl.search.python.nodes import legal_actions, stepper
from sp2rl.search.python.seen_features import SeenFeatures

if TYPE_CHECKING:
    from sp2rl.search.python.task import Task

Chooser = Callable[[list[Any]], Any]

_LONGEST_WALK = 20_000
_ENOUGH_WALKS = 300
_WALKS_FOR_KEYS = 100
_MOST_LATTICE_STEPS = 100_000


class Survey(Component):
    """What the training inputs showed.

    actions: None where an action's number is its place in the state's list.
    mutates: whether `step` changes the state that it is given.
    ragged: whether one input has paths of different lengths.
    widest, headroom: the most actions in a state, and the factor to allow above what a walk finds.
    width: the most distinct keys after a step, if that does not vary with the input.
    keys: the feature keys that later inputs are expected to have; see `familiarity`.
    """

    features: FeatureNames
    shared: FeatureNames
    actions: ActionNames | None
    mutates: bool
    ragged: bool
    widest: int
    headroom: int
    width: int | None
    keys: list[str]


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

    def features(self, raw: bool) -> Iterator[list[tuple[str, float]]]:
        """For each state of a random path, its features and those of one of its actions."""
        task, x = self.task, self.x
        for state, actions in self.walk(random.Random(0).choice):
            own = task.features(x, state) if task.gives("features") else []
            joint = (
                task.action_features(x, state, actions[0]) if task.gives("action_features") else []
            )
            yield named_values(own, raw) + named_values(joint, raw)

    def check_keys(self, example: int, found: Survey) -> None:
        """Refuse an input whose features are named otherwise than those in training."""
        names, missing = list[str](), set(found.keys)
        for features in self.features(found.features.raw):
            names += [name for name, _ in features]
            missing -= {familiarity.key_of(name) for name, _ in features}
            if not missing:
                return
        unknown = found.shared.unknown(found.features.unknown(names))
        familiarity.check_names(example, names, unknown, found.keys)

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


def survey(task: "Task", X: list[Any], earlier: Survey | None = None) -> Survey:
    """What `X` shows, added to an `earlier` survey, whose names stay in front."""
    old = earlier or _no_survey()
    mutates = old.mutates or any(_mutates(task, x) for x in X[:20])
    walkers = [Walker(task, x, mutates) for x in X]
    rng, seen = random.Random(0), _Seen(task, old.features.raw)
    for walker in walkers:
        seen.add(walker, [rng.choice] * max(2, _ENOUGH_WALKS // len(X)))
    actions = seen.action_names(len(X), old.actions)
    width = _constant_width(walkers, seen.lengths) if task.gives("key") else None
    keys = _usual_keys(walkers, old.features.raw)
    if earlier:
        width = max(width, earlier.width) if width and earlier.width else None
        keys = familiarity.merged_keys(earlier.keys, keys)
    return Survey(
        features=seen.features.added_to(old.features, len(actions or ())),
        shared=seen.shared.added_to(old.shared, 1),
        actions=actions,
        mutates=mutates,
        ragged=old.ragged or seen.ragged,
        widest=max(old.widest, seen.widest),
        headroom=max(old.headroom, 4 if seen.widens else 1),
        width=width,
        keys=keys,
    )


def _no_survey() -> Survey:
    # Clipping would make the largest of several candidates look alike.
    own, shared = (Magnitudes(bounded=bounded, keep_moderate=True) for bounded in (True, False))
    return Survey(
        features=FeatureNames(names=[], spare=0, magnitudes=own),
        shared=FeatureNames(names=[], spare=0, magnitudes=shared),
        actions=None,
        mutates=False,
        ragged=False,
        widest=1,
        headroom=1,
        width=None,
        keys=[],
    )


class _Seen:
    def __init__(self, task: "Task", raw: bool) -> None:
        self._task, self._raw = task, raw
        self._per_action, self._joint = task.gives("features"), task.gives("action_features")
        self.features, self.shared = SeenFeatures(self._per_action), SeenFeatures(self._joint)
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

    def action_names(self, n_examples: int, old: ActionNames | None) -> ActionNames | None:
        """Actions that depend on the input leave room for some that only later inputs have."""
        if not self._per_action:
            return None
        closed = all(2 * offers > n_examples for offers in self.offers.values())
        spare = max(32, 2 * self.widest) if self._joint else 0 if closed else 8
        offered = sorted(self.offers, key=lambda name: (len(name) * name.isdigit(), name))
        names = list(dict.fromkeys([*(old.names if old else ()), *offered]))
        room = (self._task.max_actions or 0) - len(names)
        return ActionNames(names=names, spare=max(spare, room, old.spare if old else 0))

    def _add_features(self, x: Any, state: Any, actions: list[Any]) -> None:
        if self._per_action:
            self.features.add(named_values(self._task.features(x, state), self._raw))
        for action in actions if self._joint else ():
            self.shared.add(named_values(self._task.action_features(x, state, action), self._raw))


def _usual_keys(walkers: list[Walker], raw: bool) -> list[str]:
    sample = walkers[:: len(walkers) // _WALKS_FOR_KEYS + 1]
    states = [features for walker in sample for features in walker.features(raw)]
    return familiarity.usual_keys(named_features(states, numbers_as_text=False))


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
