"""Parameters that work as scikit-learn's do, without importing it, which takes seconds."""

import copy
import inspect
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Self, dataclass_transform

from sp2rl.errors import InputError, check_choice


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
class Component:
    """Base of tasks, learners, classifiers, reductions and policies.

    Annotated class attributes are keyword parameters. What is learned from data is stored under
    names that end in an underscore, declared with `field(init=False)`. A model file holds both,
    and the loader checks the `sp2rl.constraints` in their annotations.
    """

    optional_attributes: ClassVar[tuple[str, ...]] = ()
    """The declared attributes that fitting may leave unset."""

    def __init_subclass__(cls) -> None:
        own_init = any(
            "__init__" in vars(base) and not _generated(base) for base in cls.__mro__[:-1]
        )
        dataclass(init=not own_init, eq=False, repr=False, kw_only=True)(cls)
        cls._generated_init = not own_init  # type: ignore[attr-defined]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name. If `deep`, also those of inner objects, as `outer__inner`."""
        params = {name: getattr(self, name) for name in self._parameters()}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of inner objects as `outer__inner`, and return the object."""
        for key in sorted(params, key=lambda key: "__" in key):
            name, _, inner = key.partition("__")
            check_choice(f"{type(self).__name__} option", name, self._parameters())
            if not inner:
                setattr(self, name, params[key])
            elif hasattr(getattr(self, name), "set_params"):
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                raise InputError(
                    f"cannot set {inner!r}: {name}={getattr(self, name)!r} has no options"
                )
        return self

    def fitted_attributes(self) -> dict[str, Any]:
        """What was learned from data, by name."""
        return {k: v for k, v in vars(self).items() if k.endswith("_") and not k.startswith("_")}

    def is_consistent(self) -> bool:
        """Whether an object that came from a model file keeps the invariants of its class.

        Override this only for what `sp2rl.constraints` cannot declare. The loader calls it last,
        when it has checked the inner objects and the declared types, shapes and ranges.
        """
        return True

    def unfitted_copy(self) -> Self:
        """A shallow copy without the fitted attributes."""
        twin = copy.copy(self)
        for name in self.fitted_attributes():
            delattr(twin, name)
        return twin

    def _parameters(self) -> dict[str, inspect.Parameter]:
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        return {k: p for k, p in _signature(type(self)).parameters.items() if p.kind in named}

    def changed_parameters(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        parameters, values = self._parameters(), self.get_params(deep=False)
        return {k: v for k, v in values.items() if repr(v) != repr(parameters[k].default)}

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in self.changed_parameters().items())
        return f"{type(self).__name__}({', '.join(changed)})"


def is_module(value: object) -> bool:
    """Whether a value is a `torch.nn.Module`, without importing PyTorch."""
    return hasattr(value, "state_dict") and not isinstance(value, type)


def _generated(cls: type) -> bool:
    return bool(vars(cls).get("_generated_init"))


_signature: Any = cache(inspect.signature)
