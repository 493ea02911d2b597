"""A model as a JSON tree, with its arrays and scikit-learn estimators in members of a zip file."""

import io
import os
import zipfile
from collections import Counter, OrderedDict, defaultdict
from pkgutil import resolve_name
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.compiling import Record
from sp2rl.component import Component, is_module
from sp2rl.errors import InputError
from sp2rl.features.items import is_frame, plain_table
from sp2rl.limits import MAX_WEIGHTS
from sp2rl.scorers.linear.weights import Weights
from sp2rl.storage import packing
from sp2rl.storage.archive import Members, write_member
from sp2rl.storage.estimators import StoredEstimator, dump_estimator
from sp2rl.storage.soundness import check_part
from sp2rl.storage.tags import BY_TAG, BY_TARGET
from sp2rl.storage.trust import MissingFunction, Trust, is_built_in, name_of
from sp2rl.stored import StoredClass, StoredState

_NETWORK = "sp2rl.nn.model:ScoringNetwork"
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"dict": dict, "counter": Counter, "ordered": OrderedDict}
_FACTORIES = {kind.__name__: kind for kind in (bool, dict, float, int, list, set, str, Counter)}


def _is_column(value: Any) -> bool:
    """Whether a value is stored as a list: an array of objects, or a pandas series or index."""
    if isinstance(value, np.ndarray):
        return value.dtype.hasobject
    return hasattr(value, "to_numpy") and hasattr(value, "tolist")


def _listed_bases(cls: type) -> list[StoredClass]:
    """The listed classes among `cls` and its bases, bases first."""
    names = map(name_of, reversed(cls.__mro__))
    return [BY_TARGET[name] for name in names if name in BY_TARGET]


class Writer:
    """Turns a model into a JSON tree, and adds its arrays and estimators to a zip file.

    JSON's own values stand for themselves. Any other becomes an object with one key, its kind, as in
    `{"tuple": [1, 2]}`. `versions` collects the version of each tag that was written.
    """

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.versions: dict[str, int] = {}

    def write(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return self.write(value.item())
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | range):
            return [self.write(item) for item in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if is_frame(value):
            return self.write(plain_table(value))
        if _is_column(value):
            return self.write(value.tolist())
        if type(value).__name__ == "FrozenEstimator" and isinstance(value.estimator, Component):
            return self.write(value.estimator)
        kind, content = self._describe(value)
        return {kind: content}

    def _describe(self, value: Any) -> tuple[str, Any]:
        if isinstance(value, np.ndarray):
            return "array", self._array(value)
        if isinstance(value, Weights):
            arrays = (*packing.pack(value.per_action), value.shared)
            return "weights", [self._array(array) for array in arrays]
        if isinstance(value, Record):
            fields = {name: getattr(value, name) for name in value._fields}
            return "record", {**self._name(type(value)), "fields": self._named(fields)}
        if isinstance(value, Component):
            params, fitted = value.get_params(deep=False), value.fitted_attributes()
            parts = {"params": self._named(params), "fitted": self._named(fitted)}
            return "component", {**self._name(type(value)), **parts}
        for kind, mapping in _MAPPINGS.items():
            if type(value) is mapping:
                return kind, self.write(list(map(list, value.items())))
        if type(value) is defaultdict and value.default_factory in _FACTORIES.values():
            return "defaultdict", [value.default_factory.__name__, self.write(dict(value))]  # type: ignore[union-attr]
        if type(value) in _COLLECTIONS.values():
            items = value if isinstance(value, tuple) else sorted(value, key=repr)
            return type(value).__name__, [self.write(item) for item in items]
        if is_module(value):
            return self._module(value)
        if hasattr(value, "fit") and not isinstance(value, type):
            return "estimator", self._member("skops", dump_estimator(value))
        if callable(value):
            return "function", value.name if isinstance(value, MissingFunction) else name_of(value)
        raise InputError(
            f"a model file cannot hold a {type(value).__name__}: keep to numbers, text, "
            "lists, tuples, sets, plain dictionaries, counters and arrays"
        )

    def _module(self, module: Any) -> tuple[str, Any]:
        """A trained network is stored with its weights, and a user's untrained module only by name."""
        if name_of(module) != _NETWORK:
            return "module", {"class": name_of(module)}
        tensors = self._member("safetensors", resolve_name("sp2rl.nn.stored:to_bytes")(module))
        return "network", {"blueprint": self.write(module.blueprint), "tensors": tensors}

    def _name(self, cls: type) -> dict[str, str]:
        """A tag for a class of sp2rl, and the module and name of a user's."""
        self.versions |= {part.tag: part.version for part in _listed_bases(cls)}
        name = name_of(cls)
        if name in BY_TARGET:
            return {"tag": BY_TARGET[name].tag}
        if is_built_in(cls):
            raise InputError(f"a model file cannot hold a {cls.__name__}")
        return {"class": name}

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.write(value) for name, value in values.items()}

    def _array(self, array: Array) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        return self._member("npy", buffer.getbuffer())

    def _member(self, suffix: str, content: bytes | memoryview) -> str:
        return write_member(self._archive, f"{len(self._archive.filelist)}.{suffix}", content)


class Reader:
    """Builds a model from the tree that `Writer` made, migrating and checking each object in it.

    `estimators` are the file's skops members by name, and `versions` the version of each tag in it.
    """

    def __init__(
        self,
        members: Members,
        estimators: dict[str, StoredEstimator],
        trust: Trust,
        versions: dict[str, int],
    ) -> None:
        self._members, self._array, self._estimators = members, members.take_array, dict(estimators)
        self._trust, self._versions = trust, versions
        self._weights_left = 2 * MAX_WEIGHTS

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.read(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, content),) = node.items()
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](self.read(content))
        if kind in _MAPPINGS:
            return _MAPPINGS[kind](dict(self.read(content)))
        readers: dict[str, Any] = {
            "array": self._array,
            "weights": self._weights,
            "record": self._record,
            "component": self._component,
            "defaultdict": lambda both: defaultdict(_FACTORIES[both[0]], self.read(both[1])),
            "estimator": lambda name: self._estimators.pop(name).build(),
            "network": self._network,
            "module": lambda named: self._trust.find_module(named["class"]),
            "function": self._trust.find_function,
        }
        return readers[kind](content)

    def _named(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: self.read(node) for name, node in nodes.items()}

    def _record(self, content: dict[str, Any]) -> Any:
        cls = self._class(content)
        record = cls(**self._migrated(cls, {}, content["fields"]).fitted)
        check_part(record)
        return record

    def _component(self, content: dict[str, Any]) -> Any:
        cls = self._class(content)
        state = self._migrated(cls, content["params"], content["fitted"])
        component = cls(**state.params)
        vars(component).update(state.fitted)
        if not state.fitted.keys() <= component.fitted_attributes().keys():
            raise ValueError("it sets an attribute that is not a fitted one")
        check_part(component)
        return component

    def _class(self, content: dict[str, Any]) -> Any:
        if "tag" in content:
            return resolve_name(BY_TAG[content["tag"]].target)
        return self._trust.find_class(content["class"])

    def _migrated(self, cls: type, params: dict[str, Any], fitted: dict[str, Any]) -> StoredState:
        state = StoredState(self._named(params), self._named(fitted))
        for part in _listed_bases(cls):
            for migrate in part.migrations[self._versions.get(part.tag, 1) - 1 :]:
                migrate(state)
        return state

    def _network(self, content: dict[str, Any]) -> Any:
        blueprint, tensors = self.read(content["blueprint"]), self._members.take(content["tensors"])
        return resolve_name("sp2rl.nn.stored:from_bytes")(blueprint, tensors)

    def _weights(self, names: list[str]) -> Weights:
        bits, values, shared = map(self._array, names)
        self._weights_left -= 8 * bits.size
        if self._weights_left < 0 or not (np.isfinite(values).all() and np.isfinite(shared).all()):
            raise ValueError("its weights are too many, or not finite")
        return Weights(packing.unpack(bits, values), shared)
