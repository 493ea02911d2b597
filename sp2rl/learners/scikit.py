"""What scikit-learn asks of an estimator beyond its parameters. It is imported only when it asks."""

from typing import Any, Self

import numpy as np

from sp2rl.arrays import Array, Doubles
from sp2rl.component import Component
from sp2rl.errors import InputError, check_choice

_METADATA = {"fit": ["dev"], "predict": ["beam"], "score": ["beam", "sample_weight"]}
"""The arguments of each method that meta-estimators may pass on."""


class Outputs(list[Any]):
    """A list of predictions that `cross_val_predict` can join, although their shapes may differ."""

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.concatenate and not kwargs and len(args) == 1:
            return _stacked([output for part in args[0] for output in part])
        return function(*_plain(args), **{name: _plain(arg) for name, arg in kwargs.items()})


def _stacked(outputs: list[Any]) -> Array:
    """A regular array of labels or of numbers, and otherwise an array of the outputs themselves."""
    try:
        regular = np.array(outputs)
        if regular.dtype.kind in "biuf" or set(map(type, outputs)) == {str}:
            return regular
    except ValueError:  # Their shapes differ.
        pass
    return np.fromiter(outputs, object, len(outputs))


def _plain(value: Any) -> Any:
    if isinstance(value, Outputs):
        return list(value)
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value


class ScikitEstimator(Component):
    """Tags and metadata routing. On a task of classification, a learner is a classifier."""

    @property
    def classes_(self) -> Array:
        """The labels of a classifier, sorted."""
        labels = self._classes()
        return _stacked([labels[place] for place in _sorted_places(labels)])

    @property
    def predict_proba(self) -> Any:
        """For a classifier, a function from inputs to their marginals, in the order of `classes_`."""
        if not self._is_classifier():
            raise AttributeError("only a classifier has predict_proba: use predict_marginals")

        def predict_proba(X: Any) -> Doubles:
            marginals, labels = self.predict_marginals(X), self._classes()  # type: ignore[attr-defined]
            return np.reshape(marginals, (-1, len(labels)))[:, _sorted_places(labels)]

        return predict_proba

    def get_metadata_routing(self) -> Any:
        from sklearn.base import clone
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):  # `clone` copies an attribute of this name.
            return clone(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method, names in _METADATA.items():
            for name in names:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing passes `dev` to `fit`."""
        return self._request("fit", aliases)

    def set_predict_request(self, **aliases: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing passes `beam` to `predict`."""
        return self._request("predict", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing passes `beam` or `sample_weight` to `score`."""
        return self._request("score", aliases)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        classifier = self._is_classifier()
        return Tags(
            estimator_type="classifier" if classifier else None,
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if classifier else None,
            input_tags=InputTags(two_d_array=classifier, sparse=classifier),
        )

    def _request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            check_choice(f"argument of {method}", name, _METADATA[method])
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request
        return self

    def _is_classifier(self) -> bool:
        return getattr(getattr(self, "task", None), "is_classification", False)

    def _classes(self) -> list[Any]:
        if not (self._is_classifier() and hasattr(self, "task_")):
            raise AttributeError("only a fitted classifier has classes_")
        return self.task_.labels_


def gold_outputs(y: Any, Y: Any) -> Any:
    """scikit-learn calls the argument `y`, and sp2rl's docs call it `Y`."""
    if (y is None) == (Y is None):
        raise InputError("give the gold outputs once: as the second argument, as Y or as y")
    return Y if y is None else y


def _sorted_places(labels: list[Any]) -> list[int]:
    return sorted(range(len(labels)), key=lambda i: (isinstance(labels[i], str), labels[i]))
