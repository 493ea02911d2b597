"""Structured and cost-sensitive losses as plain functions, for a training loop of one's own."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sp2rl.arrays import Doubles, Flags, offsets, owners
from sp2rl.decoders.tag_scores import add_path_scores, new_totals
from sp2rl.decoders.tag_trellis import best_tags
from sp2rl.errors import InputError, check_choice
from sp2rl.nn.crf import CRF
from sp2rl.nn.crf_tensors import REDUCTIONS, ChainInput, as_array, outside_graphs
from sp2rl.reductions.pairs import all_pairs


@outside_graphs
def structured_hinge_loss(
    crf: CRF,
    emissions: Tensor,
    tags: Tensor,
    mask: Tensor | None = None,
    reduction: str = "mean",
    *,
    costs: Tensor | None = None,
) -> Tensor:
    """Compute the structured SVM's loss, with margin rescaling, on a layer's chain.

    It is the largest score plus cost of any path, less the score plus cost of the right one.

    Parameters
    ----------
    crf : CRF
        It gives the transition scores, which get gradients, what is forbidden, and the layout.
    emissions, tags, mask : Tensor
        As for `CRF.forward`. Every tag must be known.
    reduction : {"mean", "sum", "token_mean", "none"}, default="mean"
        As for `CRF.forward`.
    costs : Tensor of the emissions' shape, optional
        The cost of each tag at each step, which gets no gradient. By default a wrong tag costs 1.

    Returns
    -------
    Tensor
        The loss to minimise, which is at least 0.
    """
    check_choice("reduction", reduction, REDUCTIONS)
    if not isinstance(crf, CRF):
        raise InputError(f"the first argument must be an sp2rl.nn.CRF, not {type(crf)}")
    given = ChainInput(crf, emissions, mask)
    scores, gold = given.scores, given.read_tags(tags)
    if costs is None:
        margins = gold[..., None] != np.arange(crf.num_tags)
    else:
        margins = given.read("costs", costs, given.shape)
        given.refuse(~np.isfinite(margins).all(axis=2), "the costs at {} are not finite")
    with np.errstate(invalid="ignore"):  # Masked steps may hold anything.
        raised = np.add(scores.emissions, margins, dtype=scores.emissions.dtype, order="C")
    given.scores = scores._replace(emissions=raised)
    totals = new_totals(scores, apart=reduction == "none")
    given.add_gold(gold, -1.0, totals)
    add_path_scores(given.scores, best_tags(given.scores)[0], 1.0, totals)
    np.maximum(totals.values, 0, out=totals.values)
    return given.reduce(totals, reduction)


@outside_graphs
def wap_loss(
    scores: Tensor, costs: Any, reduction: str = "mean", *, surrogate: str = "logistic"
) -> Tensor:
    """Compute the weighted all-pairs loss: each cheaper action should outscore each costlier one.

    Parameters
    ----------
    scores : Tensor of shape (states, actions)
        Higher is better. There may be more leading dimensions, or none. The scores of illegal
        actions are ignored.
    costs : Tensor or array of the same shape
        As `oracle_costs()` of an environment gives them, with inf for an illegal action. A state
        with no legal action is padding: its loss is 0, and a mean does not count it.
    reduction : {"mean", "sum", "none"}, default="mean"
        The mean or the sum over the states, or a value for each.
    surrogate : {"logistic", "hinge"}, default="logistic"
        The loss on the difference of a pair's scores.

    Returns
    -------
    Tensor
        For a state, the sum over pairs of the surrogate times the pair's WAP weight.
    """
    check_choice("surrogate", surrogate, ("logistic", "hinge"))
    states = _read_states(scores, costs, reduction)
    pairs = all_pairs(offsets(states.legal.sum(axis=1)), states.costs[states.legal])
    slots, flat = np.flatnonzero(states.legal), states.scores.reshape(-1)
    better, worse = (
        flat.index_select(0, states.tensor(slots[side])) for side in (pairs.better, pairs.worse)
    )
    if surrogate == "hinge":
        losses = torch.relu(1 + worse - better)
    else:
        losses = -torch.nn.functional.logsigmoid(better - worse)
    weighted = losses * states.tensor(pairs.weights)
    totals = flat.new_zeros(len(states.costs))
    return states.reduce(totals.index_add(0, states.tensor(owners(pairs.starts)), weighted))


@outside_graphs
def oracle_cross_entropy(scores: Tensor, costs: Any, reduction: str = "mean") -> Tensor:
    """Compute minus the log of the probability of taking any of the cheapest actions.

    Parameters
    ----------
    scores, costs, reduction
        As for `wap_loss`. The probabilities are the softmax of the legal actions' scores.

    Returns
    -------
    Tensor
        The loss to minimise.
    """
    states = _read_states(scores, costs, reduction)
    cheapest = states.costs == states.costs.min(axis=1, keepdims=True)
    chosen = states.log_probabilities().masked_fill(states.tensor(~cheapest), -torch.inf)
    return states.reduce(-chosen.logsumexp(dim=1))


@outside_graphs
def expected_cost(scores: Tensor, costs: Any, reduction: str = "mean") -> Tensor:
    """Compute the mean cost of an action that is drawn from the softmax of the legal ones' scores.

    Parameters
    ----------
    scores, costs, reduction
        As for `wap_loss`.

    Returns
    -------
    Tensor
        The loss to minimise.
    """
    states = _read_states(scores, costs, reduction)
    prices = states.tensor(np.where(states.legal, states.costs, 0))
    return states.reduce((states.log_probabilities().exp() * prices).sum(dim=1))


class _CostedStates(NamedTuple):
    """The states that have a legal action, a row each. `kept` marks them among all that were given."""

    scores: Tensor
    costs: Doubles
    legal: Flags
    kept: Flags
    reduction: str

    def tensor(self, values: Any) -> Tensor:
        dtype = self.scores.dtype if values.dtype.kind == "f" else None
        return torch.as_tensor(values, dtype=dtype, device=self.scores.device)

    def log_probabilities(self) -> Tensor:
        return self.scores.masked_fill(self.tensor(~self.legal), -torch.inf).log_softmax(dim=1)

    def reduce(self, losses: Tensor) -> Tensor:
        if self.reduction == "none":
            return losses.new_zeros(self.kept.shape).masked_scatter(self.tensor(self.kept), losses)
        return losses.sum() / (max(len(losses), 1) if self.reduction == "mean" else 1)


def _read_states(scores: Tensor, costs: Any, reduction: str) -> _CostedStates:
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    values = as_array("scores", scores)
    try:
        costs = np.asarray(
            as_array("costs", costs) if torch.is_tensor(costs) else costs, np.float64
        )
    except (TypeError, ValueError):
        raise InputError("costs must be numbers, as many for each state") from None
    if costs.shape != values.shape or not values.ndim or not values.shape[-1]:
        raise InputError(
            "scores and costs must have one shape, (states, actions), "
            f"not {values.shape} and {costs.shape}"
        )
    legal = costs != np.inf
    for name, numbers in (("cost", costs), ("score", values)):
        for place in np.argwhere(legal & ~np.isfinite(numbers)):
            raise InputError(
                f"the {name} at {place.tolist()} is {numbers[tuple(place)]}: it must be finite, "
                "unless a cost of inf makes the action illegal"
            )
    kept = np.asarray(legal.any(axis=-1))
    rows = scores.reshape(-1, costs.shape[-1])
    if not kept.all():
        rows = rows[torch.as_tensor(kept.ravel(), device=rows.device)]
    rows = rows if rows.dtype == torch.float64 else rows.float()
    return _CostedStates(rows, costs[kept], legal[kept], kept, reduction)
