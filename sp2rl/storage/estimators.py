"""scikit-learn estimators in a model file. skops stores them, as zip files of JSON and arrays."""

import inspect
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sp2rl.errors import InputError
from sp2rl.storage.archive import Members
from sp2rl.storage.estimator_indices import check_indices, parts_of


def dump_estimator(estimator: Any) -> bytes:
    """An estimator as skops stores it. It is read back once, as skops writes some that it cannot read."""
    import skops.io

    try:
        data = skops.io.dumps(estimator)
        skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    except Exception as error:  # A user's object can fail in any way.
        cause = " ".join(str(error).split())
        raise InputError(
            f"cannot save a {type(estimator).__name__} ({cause:.200}): a model file holds no "
            "pickles, so keep its state in NumPy arrays and plain values"
        ) from None
    return data


class StoredEstimator:
    """An estimator that has not been built yet. `schema` is skops' description of it."""

    def __init__(self, data: bytes) -> None:
        self._data, self.members = data, Members(zipfile.ZipFile(io.BytesIO(data)))
        self.schema = json.loads(self.members.take("schema.json"))

    @cached_property
    def unknown_types(self) -> list[str]:
        """The types in it that skops does not vouch for."""
        import skops.io

        return skops.io.get_untrusted_types(data=self._data)

    def fitted_with(self) -> set[str]:
        """The versions of scikit-learn that fitted it and its parts. Empty if it is only settings."""
        return {
            json.loads(node["_sklearn_version"]["content"])
            for node in dictionaries(self.schema)
            if "_sklearn_version" in node and any(name.endswith("_") for name in node)
        }

    def build(self) -> Any:
        """Construct the estimator. The caller must have checked that `unknown_types` are trusted."""
        import skops.io
        from sklearn.base import BaseEstimator
        from sklearn.exceptions import InconsistentVersionWarning

        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            estimator = skops.io.loads(self._data, trusted=self.unknown_types)
        check_indices(estimator)
        for part, _ in parts_of(estimator):
            if isinstance(part, BaseEstimator):
                _add_new_parameters(part)
        return estimator


def _add_new_parameters(estimator: Any) -> None:
    """Give an estimator the parameters that scikit-learn has added since, which `repr` and `clone` need."""
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        if parameter.default is not parameter.empty and not hasattr(estimator, name):
            setattr(estimator, name, parameter.default)


def dictionaries(node: Any) -> Iterator[dict[str, Any]]:
    """Every object in a JSON tree."""
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from dictionaries(inner)
