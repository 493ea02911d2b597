"""Which classes and functions a model file may name."""

import inspect
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Any, NoReturn

from sp2rl.compiling import Record
from sp2rl.component import Component, is_module
from sp2rl.errors import InputError


class UntrustedError(InputError):
    """A model file needs code that the caller has not named."""


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("sp2rl.")


def name_of(code: Any) -> str:
    """The `module:name` of a class or a function, or of the class of any other object."""
    owner = code if hasattr(code, "__qualname__") else type(code)
    return f"{owner.__module__}:{owner.__qualname__}"


class MissingFunction:
    """Stands in for a user's function, such as a loss, which a model file holds by name only."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _untrusted(self.name)

    def __repr__(self) -> str:
        return f"<function {self.name}, not loaded>"


class Trust:
    """The classes and functions of a user's own that the caller of `load` has given."""

    def __init__(self, trusted: Iterable[Any]) -> None:
        items = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted
        self._given = [resolve_name(item) if isinstance(item, str) else item for item in items]

    def check(self, classes: Iterable[str], skops_types: Iterable[str]) -> None:
        """Refuse, all at once, whatever a file needs that the caller has not given.

        Of the types that skops does not know, the plain parts of scikit-learn are allowed too.
        """
        given = {name_of(item).replace(":", ".") for item in self._given} | _SCIKIT_LEARN_PARTS
        missing = [name for name in classes if self._find_given(name) is None]
        missing += [":".join(name.rsplit(".", 1)) for name in skops_types if name not in given]
        if missing:
            raise _untrusted(*dict.fromkeys(missing))

    def find_class(self, name: str) -> Any:
        found = self._find_given(name)
        if not (inspect.isclass(found) and issubclass(found, Component | Record)):
            raise TypeError(f"{name} is not a component")
        return found

    def find_module(self, name: str) -> Any:
        """The given PyTorch module, or a new one of the given class."""
        found = self._find_given(name)
        try:
            module = found() if inspect.isclass(found) else found
        except TypeError:
            module = None
        if not is_module(module):
            short = name.rpartition(":")[2]
            raise UntrustedError(
                f"give the module {short} with its arguments: trusted=[{short}(...)]"
            )
        return module

    def find_function(self, name: str) -> Any:
        """The given function, or a stand-in that fails only if it is called."""
        return self._find_given(name) or MissingFunction(name)

    def _find_given(self, name: str) -> Any:
        """The given class or function with this `module:name`, or else with this name in any module.

        A script's module is `__main__` when it runs, but has another name when it is imported.
        """
        exact = [item for item in self._given if name_of(item) == name]
        alike = [i for i in self._given if name_of(i).partition(":")[2] == name.partition(":")[2]]
        return next(iter(exact + alike), None)


_SCIKIT_LEARN_PARTS = {
    "numpy.dtype",
    "scipy.sparse._csc.csc_matrix",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
}
"""Plain data that common fitted estimators hold."""


def _untrusted(*names: str) -> UntrustedError:
    one = len(names) == 1
    return UntrustedError(
        f"the model needs {', '.join(names)}, which {'is' if one else 'are'} not loaded unless you "
        f"name {'it' if one else 'each'}: --trust MODULE_OR_FILE:NAME, or sp2rl.load(path, "
        f"trusted=[{', '.join(name.rpartition(':')[2] for name in names)}])"
    )
