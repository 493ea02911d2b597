"""Walk a task in plain Python at random, to learn its actions, its features and its sizes."""

import random
from collections import Counter
from collections.abc import Hashable
from functools import partial
from typing import Any

from sp2rl.component import Component
from sp2rl.features import familiarity
from sp2rl.features.dictionaries import named_features
from sp2rl.features.magnitudes import Magnitudes
from sp2rl.features.named_values import Feature, StateReader, name_of
from sp2rl.search.python.focus import FocusSurvey, SeenFocus
from sp2rl.search.python.methods import TaskMethods, names_actions
from sp2rl.search.python.named import ActionNames, FeatureNames
from sp2rl.search.python.seen_features import SeenFeatures
from sp2rl.search.python.walking import InputWalker, step_mutates, stepper

_ENOUGH_WALKS = 300
_WALKS_FOR_KEYS = 100
_MOST_LATTICE_STEPS = 100_000


class Survey(Component):
    """What random walks through the training inputs showed. A fitted task keeps it.

    Parameters
    ----------
    features, shared : FeatureNames
        The names that `features` and `action_features` returned.
    actions : ActionNames or None
        The names of the actions, or None where an action's number is its place in the state's list.
    mutates : bool
        Whether `step` changes the state that it is given.
    ragged : bool
        Whether one input has paths of different lengths.
    widest : int
        The most actions in a state.
    headroom : int
        How many times as many actions to make room for as a walk of a later input finds.
    width : int or None
        The most distinct keys after a step, if that does not vary with the input.
    keys : list of str
        The feature keys that later inputs are expected to have; see `familiarity`.
    focus : FocusSurvey or None
        What a network sees, if the task has `network_items`.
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
    focus: FocusSurvey | None

    def walker(self, task: TaskMethods, x: Any) -> InputWalker:
        return InputWalker(task, x, stepper(task, self.mutates))

    def check_keys(self, task: TaskMethods, x: Any, example: int) -> None:
        """Refuse an input whose features are named otherwise than those in training."""
        names, missing, reader = list[str](), set(self.keys), self.features.reader

        def visit(state: Any, actions: list[Any]) -> None:
            found = [name for name, _ in _some_features(task, reader, x, state, actions[0])]
            names.extend(found)
            missing.difference_update(map(familiarity.key_of, found))

        self.walker(task, x).random_walk(visit, until=lambda _: not missing)
        if missing:
            unknown = self.shared.unknown(self.features.unknown(names))
            familiarity.check_names(example, names, unknown, self.keys)


def survey(task: TaskMethods, X: list[Any], earlier: Survey | None = None) -> Survey:
    """Walk the inputs `X`, and add what they show to an `earlier` survey, whose names stay first."""
    old = earlier or _no_survey()
    mutates = old.mutates or any(step_mutates(task, x) for x in X[:20])
    walkers = [InputWalker(task, x, stepper(task, mutates)) for x in X]
    rng, seen = random.Random(0), _Observations(task, old.features.reader)
    for walker in walkers:
        seen.add_walks(walker, max(2, _ENOUGH_WALKS // len(X)), rng)
    actions = seen.action_names(len(X), old.actions)
    width = _constant_width(walkers, seen.lengths) if task.gives("key") else None
    keys = _usual_keys(walkers, old.features.reader)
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
        focus=seen.focus.added_to(old.focus, X) if seen.focus else None,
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
        focus=None,
    )


class _Observations:
    """The features, actions and path lengths met so far.

    `offers` counts the inputs that offer each action, and `lengths` has each input's longest path.
    `widens` says whether some state has more actions than the first of its path.
    """

    def __init__(self, task: TaskMethods, reader: StateReader) -> None:
        self._task, self._read = task, reader.read
        self._per_action, self._joint = task.gives("features"), task.gives("action_features")
        self.features, self.shared = SeenFeatures(self._per_action), SeenFeatures(self._joint)
        self._named = names_actions(task)
        self.focus = SeenFocus(task) if task.gives("network_items") else None
        self.offers = Counter[str]()
        self.lengths: list[int] = []
        self.widest, self.widens, self.ragged = 1, False, False

    def add_walks(self, walker: InputWalker, n_walks: int, rng: random.Random) -> None:
        lengths, offered, widths = set(), set[str](), list[int]()

        def visit(state: Any, actions: list[Any]) -> None:
            widths.append(len(actions))
            self._add_features(walker.x, state, actions)
            offered.update(map(name_of, actions) if self._named else ())
            if self.focus:
                self.focus.add(walker.x, state, actions)

        for _ in range(n_walks):
            widths.clear()
            walker.random_walk(visit, rng)
            lengths.add(len(widths))
            self.widest = max([self.widest, *widths])
            self.widens |= bool(widths) and max(widths) > widths[0]
        self.ragged |= len(lengths) > 1
        self.lengths.append(max(lengths))
        self.offers.update(offered)

    def action_names(self, n_examples: int, old: ActionNames | None) -> ActionNames | None:
        """The names of the actions, with spare numbers if later inputs may offer other ones."""
        if not self._named:
            return None
        closed = all(2 * offers > n_examples for offers in self.offers.values())
        spare = max(32, 2 * self.widest) if self._joint else 0 if closed else 8
        offered = sorted(self.offers, key=lambda name: (len(name) * name.isdigit(), name))
        names = list(dict.fromkeys([*(old.names if old else ()), *offered]))
        room = (self._task.max_actions or 0) - len(names)
        return ActionNames(names=names, spare=max(spare, room, old.spare if old else 0))

    def _add_features(self, x: Any, state: Any, actions: list[Any]) -> None:
        if self._per_action:
            self.features.add(self._read(self._task.features(x, state)))
        for action in actions if self._joint else ():
            self.shared.add(self._read(self._task.action_features(x, state, action)))


def _some_features(
    task: TaskMethods, reader: StateReader, x: Any, state: Any, action: Any
) -> list[Feature]:
    """The features of a state, and those of one of its actions."""
    features = reader.read(task.features(x, state)) if task.gives("features") else []
    if task.gives("action_features"):
        features += reader.read(task.action_features(x, state, action))
    return features


def _usual_keys(walkers: list[InputWalker], reader: StateReader) -> list[str]:
    states = []

    def visit(walker: InputWalker, state: Any, actions: list[Any]) -> None:
        states.append(_some_features(walker.task, reader, walker.x, state, actions[0]))

    for walker in walkers[:: len(walkers) // _WALKS_FOR_KEYS + 1]:
        walker.random_walk(partial(visit, walker))
    return familiarity.usual_keys(named_features(states, numbers_as_text=False))


def _constant_width(walkers: list[InputWalker], lengths: list[int]) -> int | None:
    """The lattice's width, if it is the same for five inputs from the longest to the median."""
    order = sorted(range(len(walkers)), key=lengths.__getitem__, reverse=True)
    sample = dict.fromkeys(order[len(order) * eighth // 8] for eighth in range(5))
    widths = {_lattice_width(walkers[example]) for example in sample}
    return widths.pop() if len(widths) == 1 else None


def _lattice_width(walker: InputWalker) -> int | None:
    """The most distinct keys after any one step, or None if there are too many states to count."""
    task, x, budget = walker.task, walker.x, _MOST_LATTICE_STEPS
    start = task.start(x)
    layer, widest = [] if task.done(x, start) else [start], 1
    while layer:
        by_key = dict[Hashable, Any]()
        for state in layer:
            successors = walker.successors(state)
            if (budget := budget - len(successors)) < 0:
                return None
            by_key |= {
                task.key(x, after): after for _, after in successors if not task.done(x, after)
            }
        layer = list(by_key.values())
        widest = max(widest, len(layer))
    return widest
