"""The estimator interface that all learners share."""

import copy
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import field
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sp2rl import decoders, extras, progress
from sp2rl.arrays import Doubles
from sp2rl.decoders.base import Prediction
from sp2rl.decoders.decoding import check_list_length
from sp2rl.decoders.searcher import DEFAULT_BEAM, Beam, check_beam
from sp2rl.errors import InputError, NotFittedError, check_integer
from sp2rl.learners.scikit import Outputs, ScikitEstimator, gold_outputs
from sp2rl.nn.settings import Network
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.policy import SHARPNESS, Policy
from sp2rl.scorers.base import Scorer
from sp2rl.search.batch import Batch, Decoded
from sp2rl.search.task import BaseTask
from sp2rl.threads import ordered_map, thread_count

if TYPE_CHECKING:
    from sp2rl.learners.network_run import NetworkRun

Development = tuple[Any, Any] | Callable[[BaseTask], tuple[Any, Any]]
"""(X, Y), or a function that reads them with the prepared task, which knows the training file."""

_FEWEST_PER_PART, _MOST_PER_PART = 100, 10_000


class Learner(ScikitEstimator):
    """A scikit-learn estimator over lists of structured examples.

    Parameters
    ----------
    task : task
        What to learn, such as `Chunking()`.
    network : str, torch.nn.Module or Network, optional
        Train a network, whose scores add to the linear model's: `small`, a Hugging Face model's name
        or folder, or your own module. It needs the extra `nn`.
    device : str, default="cpu"
        Where a network runs, such as `cuda`.
    checkpoint : str or path, optional
        A file that a network's training is saved to twice a minute. The same `fit` goes on from it.
        Remove it once the model is saved.
    random_state : int or None, default=0
        The seed. None draws a new one.
    n_jobs : int, default=1
        Threads, or -1 for every core. Results do not depend on it.
    verbose : bool, default=False
        Whether to show progress on standard error.

    Attributes
    ----------
    task_ : task
        A copy of `task` with the vocabulary and the actions of the training data.
    policy_ : Policy
        What chooses the actions.
    history_ : list of dict
        The figures of each iteration.
    """

    sharpness: ClassVar[float] = SHARPNESS
    """The factor on a state's scores when decoders turn them into log-probabilities by a softmax.

    The batch trainers have 0, for no softmax: raw scores are added up.
    """

    linear_options: ClassVar[tuple[str, ...]] = ()
    """The parameters that a network has no use for."""

    task: BaseTask = field(kw_only=False)
    network: Any = None
    device: Any = "cpu"
    checkpoint: str | PathLike[str] | None = None
    random_state: int | None = 0
    n_jobs: int = 1
    verbose: bool = False
    task_: BaseTask = field(init=False)
    policy_: Policy = field(init=False)
    history_: list[dict[str, Any]] = field(init=False)
    seed_: int = field(init=False)
    _started: float = field(init=False)

    def fit(self, X: Any, Y: Any = None, dev: Development | None = None, *, y: Any = None) -> Self:
        """Train on inputs `X` and gold outputs `Y`, or `y`; `dev` is held-out data."""
        is_pair = isinstance(dev, tuple | list) and len(dev) == 2
        if not (dev is None or is_pair or callable(dev)):
            raise InputError(f"dev must be a pair (X, Y), not {dev!r:.60}")
        self._check_network()
        with progress.shown(self.verbose):
            return self._fit(X, gold_outputs(y, Y), dev)

    def fit_batch(self, batch: Batch, dev: Batch | None = None) -> Self:
        """`fit` on examples that are already encoded, by `Batch.for_training`."""
        thread_count(self.n_jobs)
        self._check_network()
        if self.random_state is not None:
            check_integer("random_state", self.random_state, 0)
        if not batch.typical_steps.any():
            raise InputError("every training example is empty")
        if self.network is None and not (batch.layout.n_features or batch.layout.n_shared):
            raise InputError(
                f"{type(batch.task).__name__} has no features for a linear model: give it some, or "
                "train a network"
            )
        if dev is not None and not len(dev):
            raise InputError("the development data has no examples")
        rng = np.random.default_rng(self.random_state)
        # A fit that fails or is interrupted leaves this estimator as it was.
        draft = self.unfitted_copy()
        draft.task_, draft.history_, draft.seed_ = batch.task, [], int(rng.integers(1 << 62))
        draft._started = time.perf_counter()
        if self.network is None:
            draft.policy_ = draft._train(batch, dev, rng)
        else:
            from sp2rl.learners.network_run import NetworkRun  # It imports PyTorch.

            run = NetworkRun(draft, batch.searchable(), dev.searchable() if dev else None)
            draft.policy_ = draft._train_network(run)
        vars(self).update(draft.fitted_attributes())
        return self

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `network__frozen` and its kin also apply to a bare name or module."""
        network = params.get("network", self.network)
        if network is not None and any(key.startswith("network__") for key in params):
            params["network"] = Network.of(network)
        return super().set_params(**params)

    def predict(self, X: Any, beam: Beam | None = None) -> list[Any]:
        """An output for each input.

        `beam` is a width, `exact` or `exhaustive`; by default the decoder that the model was trained for.
        """
        threads = thread_count(self.n_jobs) if self.network is None else 1  # PyTorch has its own.
        if threads > 1 and isinstance(X, list) and len(X) >= _FEWEST_PER_PART * threads:
            with suppress(InputError):  # The single batch below numbers the faulty example rightly.
                return Outputs(self._predict_in_parts(X, beam, threads))
        batch = self._encode(X)
        return Outputs(batch.outputs(self.decode(batch, beam)))

    def predict_n_best(self, X: Any, n: int, beam: Beam | None = None) -> list[list[Prediction]]:
        """For each input, up to `n` different outputs, with scores and confidences.

        The first is what `predict` gives with the same `beam`. The others follow, best first.
        """
        check_list_length(n)
        batch = self._encode(X)
        scorer, chosen = self._scorer(batch), self.decode(batch, beam)
        wide = self._wide_beam(batch, beam)
        return decoders.predictions(batch, scorer, chosen, wide, n, **self._decoding())

    def predict_marginals(self, X: Any, beam: Beam | None = None) -> list[Doubles]:
        """For each input, the probability of each action at each step: (steps, actions)."""
        batch = self._encode(X)
        return self._marginals(batch, self._wide_beam(batch, beam))

    def score(
        self,
        X: Any,
        Y: Any = None,
        beam: Beam | None = None,
        *,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Minus the mean task loss."""
        batch = self._encode(X, gold_outputs(y, Y))
        if sample_weight is not None and np.shape(sample_weight) != (len(batch),):
            raise InputError(f"sample_weight needs a number for each of the {len(batch)} examples")
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        return -float(np.average(batch.losses(self.decode(batch, beam)), weights=weights))

    def evaluate(self, X: Any, Y: Any, beam: Beam | None = None) -> dict[str, Any]:
        """The task's corpus metrics, the mean task `loss` per example, and how many `examples`."""
        batch = self._encode(X, Y)
        return batch.evaluate(self.decode(batch, beam))

    def decode(self, batch: Batch, beam: Beam | None = None) -> Decoded:
        """The model's path for each example."""
        if beam is not None:
            check_beam(beam)
        if beam in (None, 1):
            return roll_out(batch.searchable(), self.policy_, seeds=self.seed_, n_jobs=self.n_jobs)
        return decoders.decode(batch, self._scorer(batch), beam, **self._decoding())

    def save(self, path: str | PathLike[str]) -> None:
        """Write one model file, atomically. `sp2rl.load` reads it."""
        from sp2rl.storage.model_file import save

        self._check_fitted()
        portable = copy.copy(self)
        portable.device, portable.checkpoint = "cpu", None
        save(portable, path)

    def _train(self, batch: Batch, dev: Batch | None, rng: np.random.Generator) -> Policy:
        raise NotImplementedError

    def _train_network(self, run: "NetworkRun") -> Policy:
        raise InputError(f"{type(self).__name__} trains only its own kind of model, not a network")

    def _check_network(self) -> None:
        if self.network is None:
            if self.checkpoint is not None or self.device != "cpu":
                raise InputError("device and checkpoint are for a network: give network= too")
            return
        settings = Network.of(self.network)
        settings.check()
        extras.require("nn", "torch", "safetensors", *["transformers"] * settings.is_pretrained)
        if unused := [name for name in self.changed_parameters() if name in self.linear_options]:
            instead = ", but has network.learning_rate" * (unused[0] == "learning_rate")
            raise InputError(
                f"{unused[0]} is for linear weights: a network has no use for it{instead}"
            )

    def _predict_in_parts(self, X: list[Any], beam: Beam | None, threads: int) -> list[Any]:
        """Each thread encodes its own inputs, since encoding takes as long as a greedy search."""
        alone = copy.copy(self).set_params(n_jobs=1)
        size = min(-(-len(X) // threads), _MOST_PER_PART)
        parts = (X[first : first + size] for first in range(0, len(X), size))
        outputs = ordered_map(lambda part: alone.predict(part, beam), parts, threads)
        return list(chain.from_iterable(outputs))

    def _fit(self, X: Any, Y: Any, dev: Any) -> Self:
        batch = Batch.for_training(self.task, X, Y)
        return self.fit_batch(batch, development_batch(batch.task, dev))

    def _decoding(self) -> dict[str, Any]:
        return {"sharpness": self.sharpness, "n_jobs": self.n_jobs}

    def _wide_beam(self, batch: Batch, beam: Beam | None) -> Beam:
        """The beam for n-best lists and marginals. A greedy search would find no rival to its path."""
        return DEFAULT_BEAM if beam in (None, 1) else beam

    def _marginals(self, batch: Batch, beam: Beam) -> list[Doubles]:
        found = decoders.posteriors(batch, self._scorer(batch), beam, **self._decoding())
        return [posterior.marginals for posterior in found]

    def _scorer(self, batch: Batch) -> Scorer:
        scorer = self.policy_.scorer(batch.layout)
        if scorer is None:
            raise InputError(
                "beams, n-best lists and confidences need a score for each action, and this model's "
                f"{type(self.policy_).__name__} only chooses one: decode it greedily"
            )
        return scorer

    def _log(self, **figures: Any) -> None:
        """Add a row to the history."""
        row = {"iteration": len(self.history_) + 1, **figures}
        self.history_.append(row)
        progress.note(**row, seconds=round(time.perf_counter() - self._started, 2))

    def _encode(self, X: Any, Y: Any = None) -> Batch:
        self._check_fitted()
        if self.policy_.encodes:
            for _, part in self.policy_.components():
                part.move_to(self.device)
        batch = Batch.of(self.task_, X, Y)
        if Y is not None and not len(batch):
            raise InputError("there are no examples to score")
        return batch

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "policy_")


def development_batch(task: BaseTask, dev: Development | None) -> Batch | None:
    return None if dev is None else Batch.of(task, *(dev(task) if callable(dev) else dev))


def unfitted_model(option: str) -> NotFittedError:
    return NotFittedError(
        f"{option} is a model that is not fitted: fit it, and wrap it in scikit-learn's "
        "FrozenEstimator if the learner is to be cloned"
    )
