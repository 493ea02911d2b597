"""Give numbers to the focus and the symbols of a task in plain Python, for networks."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import zip_longest
from numbers import Integral
from typing import Annotated, Any
from zlib import crc32

from sp2rl.arrays import Ints
from sp2rl.component import Component
from sp2rl.constraints import Between
from sp2rl.errors import TaskError
from sp2rl.features.named_values import name_of
from sp2rl.search.items import FocusLayout, Items
from sp2rl.search.python.item_form import ItemForm
from sp2rl.search.python.methods import TaskMethods, names_actions, network_method

_MOST_NAMES, _FEWEST_SPARE, _MOST_PLACES = 10_000, 8, 1000


class SymbolNames(Component):
    """Maps the values of one symbol to ids.

    Each of `names` has an id of its own. Random walks may miss values, so any other is hashed to one
    of `spare` ids. Those come first, so that no id moves when names are added.
    """

    names: list[str]
    spare: Annotated[int, Between(0, _MOST_NAMES)]

    def __len__(self) -> int:
        return self.spare + len(self.names)

    def id_of(self, value: Any) -> int:
        name = name_of(value)
        if name in self._ids:
            return self._ids[name]
        return crc32(name.encode(errors="replace")) % max(self.spare, 1)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names, self.spare)}


class FocusSurvey(Component):
    """What random walks showed of a task's items, focus and symbols.

    Parameters
    ----------
    form : ItemForm
        What each item has.
    places, action_places : int
        The longest `focus` and the longest `action_focus`.
    symbols : list of SymbolNames
        The values in each place of `symbols`.
    action_symbols : SymbolNames or None
        The kinds of action, or None if an action's own number is its symbol.
    """

    form: ItemForm
    places: Annotated[int, Between(0, _MOST_PLACES)]
    action_places: Annotated[int, Between(0, _MOST_PLACES)]
    symbols: list[SymbolNames]
    action_symbols: SymbolNames | None

    @property
    def layout(self) -> FocusLayout:
        return FocusLayout(
            places=self.places,
            symbols=tuple(map(len, self.symbols)),
            action_places=self.action_places,
            action_symbols=len(self.action_symbols) if self.action_symbols else None,
        )


class FocusMethods:
    """A task's methods for networks, with their defaults. The first three return lists.

    `action_symbol` is None if an action's own number will do. Candidates that an action focus tells
    apart are by default of `one_kind`.
    """

    def __init__(self, task: TaskMethods) -> None:
        self.focus, self.symbols, self.action_focus = (
            _listing(network_method(task, name)) for name in ("focus", "symbols", "action_focus")
        )
        self.action_symbol, self.one_kind = network_method(task, "action_symbol"), False
        if not (self.action_symbol or names_actions(task)):
            self.one_kind = network_method(task, "action_focus") is not None
            self.action_symbol = lambda x, state, action: "" if self.one_kind else action


class SeenFocus:
    """Collects the sizes of the focus and the values of the symbols that a survey meets."""

    def __init__(self, task: TaskMethods) -> None:
        self._task, self._methods = task, FocusMethods(task)
        self._places = self._action_places = 0
        self._symbols: list[Counter[str]] = []
        self._action_symbols = Counter[str]()

    def add(self, x: Any, state: Any, actions: list[Any]) -> None:
        methods = self._methods
        self._places = max(self._places, len(methods.focus(x, state)))
        symbols = methods.symbols(x, state)
        self._symbols += [Counter() for _ in symbols[len(self._symbols) :]]
        for counts, value in zip(self._symbols, symbols, strict=False):
            counts[name_of(value)] += 1
        for action in actions:
            size = len(methods.action_focus(x, state, action))
            self._action_places = max(self._action_places, size)
            if methods.action_symbol:
                self._action_symbols[name_of(methods.action_symbol(x, state, action))] += 1

    def added_to(self, old: FocusSurvey | None, X: list[Any]) -> FocusSurvey:
        """What was seen in the inputs `X`, after all that `old` knows."""
        longest = max(self._places, self._action_places, len(self._symbols))
        if longest > _MOST_PLACES:
            raise TaskError(
                f"a focus or a list of symbols has {longest:,} entries, past the limit of "
                f"{_MOST_PLACES:,}: name only the few that the next action depends on"
            )
        kinds = None
        if self._methods.one_kind:
            kinds = SymbolNames(names=[""], spare=0)
        elif self._methods.action_symbol:
            kinds = _grown(old.action_symbols if old else None, self._action_symbols)
        pairs = zip_longest(old.symbols if old else (), self._symbols)
        return FocusSurvey(
            form=old.form if old else ItemForm.learned(self._task, X),
            places=max(self._places, old.places if old else 0),
            action_places=max(self._action_places, old.action_places if old else 0),
            symbols=[_grown(names, counts or Counter()) for names, counts in pairs],
            action_symbols=kinds,
        )


class FocusReader:
    """Turns what a task says of the states of the inputs `X` into the numbers that a `Space` gives."""

    def __init__(self, task: TaskMethods, survey: FocusSurvey, X: list[Any]) -> None:
        self.survey, self._task, self._X, self._methods = survey, task, X, FocusMethods(task)

    @cached_property
    def items(self) -> Items:
        """The items of all the inputs. They are made when first needed, which a linear model never does."""
        return self.survey.form.joined(self._task, self._X)

    def write_focus(self, example: int, state: Any, out: Ints) -> None:
        self._write_items("focus", example, self._methods.focus(self._X[example], state), out)

    def write_action_focus(self, example: int, state: Any, action: Any, out: Ints) -> None:
        numbers = self._methods.action_focus(self._X[example], state, action)
        self._write_items("action_focus", example, numbers, out)

    def write_symbols(self, example: int, state: Any, out: Ints) -> None:
        values = self._methods.symbols(self._X[example], state)
        _check_room("symbols", values, out)
        out[: len(values)] = list(map(SymbolNames.id_of, self.survey.symbols, values))

    def action_symbol(self, example: int, state: Any, action: Any) -> int:
        assert self.survey.action_symbols
        kind = self._methods.action_symbol(self._X[example], state, action)
        return self.survey.action_symbols.id_of(kind)

    def _write_items(self, method: str, example: int, numbers: list[Any], out: Ints) -> None:
        _check_room(method, numbers, out)
        first, end = self.items.starts[example : example + 2].tolist()
        for place, number in enumerate(numbers):
            if number is None:
                continue
            if not (isinstance(number, Integral) and 0 <= int(number) < end - first):
                raise TaskError(
                    f"bad focus: {method}() gives {number!r:.40}, but the input has {end - first} "
                    "items: number them from 0, and give None where there is no item"
                )
            out[place] = first + int(number)


def _listing(method: Callable[..., Any] | None) -> Callable[..., list[Any]]:
    """The method with its result as a list: a lone value, or a text, is a list of one."""

    def listed(*arguments: Any) -> list[Any]:
        values = method(*arguments) if method else ()
        many = isinstance(values, Iterable) and not isinstance(values, str)
        return list(values) if many else [values]

    return listed


def _grown(old: SymbolNames | None, counts: Counter[str]) -> SymbolNames:
    """The `old` names, and then the commonest new ones.

    The more values were seen only once, the more the walks have missed, and the more spare ids there are.
    """
    common = (name for name, _ in counts.most_common())
    names = list(dict.fromkeys([*(old.names if old else ()), *common]))[:_MOST_NAMES]
    spare = min(_FEWEST_SPARE + 2 * list(counts.values()).count(1), _MOST_NAMES)
    return SymbolNames(names=names, spare=old.spare if old else spare)


def _check_room(method: str, values: list[Any], out: Ints) -> None:
    if len(values) > len(out):
        raise TaskError(
            f"{method}() gives {len(values)} entries, but gave at most {len(out)} in training: "
            "give equally many in every state, with None where there is nothing"
        )
