"""A linear-chain conditional random field as a PyTorch layer."""

from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from sp2rl.arrays import Flags, offsets, unflatten
from sp2rl.decoders.tag_lists import n_best_tags
from sp2rl.decoders.tag_scores import TagScores, Totals, new_totals
from sp2rl.decoders.tag_trellis import add_log_partitions, best_tags
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.nn.crf_constraints import ForbiddenTransitions, as_table
from sp2rl.nn.crf_tensors import REDUCTIONS, ChainInput, check_paths_exist, outside_graphs

_INITIAL_RANGE = 0.1


class CRF(torch.nn.Module):
    """A linear-chain CRF over a network's scores, with the interface of pytorch-crf's layer.

    Every method takes `emissions` of shape (length, batch, num_tags), and an optional `mask` of
    shape (length, batch). Steps where the mask is 0 are skipped, wherever they stand. A score of
    -inf forbids a tag or a transition. The work is done on the CPU, and tensors come back on the
    device of the emissions.

    Parameters
    ----------
    num_tags : int
        The number of tags.
    batch_first : bool, default=False
        Whether tensors have the batch as their first dimension and the length as their second.
    forbidden : ForbiddenTransitions, optional
        What no path may do, in training and in decoding. It is not part of the `state_dict`.

    Attributes
    ----------
    start_transitions, end_transitions : Parameter of shape (num_tags,)
        The score of each tag as the first, and as the last.
    transitions : Parameter of shape (num_tags, num_tags)
        At `[i, j]`, the score of tag `j` after tag `i`.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        forbidden: ForbiddenTransitions | None = None,
    ) -> None:
        check_integer("num_tags", num_tags, 1)
        super().__init__()
        self.num_tags, self.batch_first = int(num_tags), batch_first
        self.forbidden = forbidden
        self.start_transitions = torch.nn.Parameter(torch.empty(num_tags))
        self.end_transitions = torch.nn.Parameter(torch.empty(num_tags))
        self.transitions = torch.nn.Parameter(torch.empty(num_tags, num_tags))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every score uniformly from -0.1 to 0.1."""
        for scores in (self.start_transitions, self.end_transitions, self.transitions):
            torch.nn.init.uniform_(scores, -_INITIAL_RANGE, _INITIAL_RANGE)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    @property
    def forbidden(self) -> ForbiddenTransitions | None:
        """A copy of what is forbidden. Assign to it to change that, as between training and decoding."""
        if self._forbidden is None:
            return None
        table = torch.tensor(self._forbidden)
        return ForbiddenTransitions(table[1:-1], table[0], table[-1])

    @forbidden.setter
    def forbidden(self, forbidden: ForbiddenTransitions | None) -> None:
        self._forbidden = None if forbidden is None else as_table(forbidden, self.num_tags)

    @outside_graphs
    def forward(
        self,
        emissions: Tensor,
        tags: Tensor,
        mask: Tensor | None = None,
        reduction: str = "sum",
        *,
        unknown: int | None = None,
    ) -> Tensor:
        """Compute the log-likelihood of the tags. The loss to minimise is its negative.

        Parameters
        ----------
        emissions : Tensor of shape (length, batch, num_tags)
            The score of each tag at each step.
        tags : Tensor of shape (length, batch), or boolean of shape (length, batch, num_tags)
            The right tag of each step, or the set of tags that may be right. With sets, the
            likelihood is summed over all the paths within them. Masked steps may hold anything.
        mask : Tensor of shape (length, batch), optional
            The steps that count.
        reduction : {"sum", "mean", "token_mean", "none"}, default="sum"
            The sum over the sequences, that sum divided by the number of sequences or of steps, or
            a value for each sequence.
        unknown : int, optional
            The number that stands in `tags` where any tag may be right.

        Returns
        -------
        Tensor
            In float64 if the emissions or the parameters are, and else in float32.
        """
        check_choice("reduction", reduction, REDUCTIONS)
        given = ChainInput(self, emissions, mask)
        totals = new_totals(given.scores, apart=reduction == "none")
        if unknown is None and getattr(tags, "ndim", 2) != 3:
            given.add_gold(given.read_tags(tags), 1.0, totals)
        else:
            within = np.where(_allowed_tags(given, tags, unknown), given.scores.emissions, -np.inf)
            add_log_partitions(given.scores._replace(emissions=within), 1.0, totals)
            check_paths_exist(totals.values, "path through the given tags")
        add_log_partitions(given.scores, -1.0, totals)
        return given.reduce(totals, reduction)

    @outside_graphs
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """Find the best tags of each sequence, by Viterbi's algorithm.

        Returns
        -------
        list of list of int
            For each sequence, a tag for each step that is not masked.
        """
        scores = ChainInput(self, emissions, mask).scores
        tags, totals = best_tags(scores)
        check_paths_exist(totals)
        if mask is None:
            return tags.tolist()
        return unflatten(tags[scores.mask].tolist(), offsets(scores.mask.sum(axis=1)))

    @outside_graphs
    def n_best(
        self, emissions: Tensor, n: int, mask: Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """List the `n` best paths of each sequence, or all of them where there are fewer.

        Returns
        -------
        list of list of (list of int, float)
            For each sequence, best first, the tags as `decode` gives them and their log-probability.
            That plus `log_partition` is the path's score.
        """
        check_integer("n", n, 1)
        scores = ChainInput(self, emissions, mask).scores.in_double()
        log_z = _partitions(scores, apart=False).values
        paths, totals = n_best_tags(scores, int(n))
        log_probabilities = np.minimum(totals - log_z[:, None], 0)
        lists = []
        for ranked, values, steps in zip(paths, log_probabilities, scores.mask, strict=True):
            found = values > -np.inf
            tags = ranked[found, : np.count_nonzero(steps)]
            lists.append(list(zip(tags.tolist(), values[found].tolist(), strict=True)))
        return lists

    @outside_graphs
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Compute the probability of each tag at each step.

        Returns
        -------
        Tensor
            Of the emissions' shape, with zeros at masked steps. It carries no gradient.
        """
        given = ChainInput(self, emissions, mask)
        return given.as_tensor(np.minimum(_partitions(given.scores, apart=False).emissions, 1))

    @outside_graphs
    def log_partition(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Compute log Z, the log of the sum of exp(score) over all paths.

        Returns
        -------
        Tensor of shape (batch,)
            It can be differentiated.
        """
        given = ChainInput(self, emissions, mask)
        return given.reduce(_partitions(given.scores, apart=True), "none")


def _partitions(scores: TagScores, apart: bool) -> Totals:
    totals = new_totals(scores, apart)
    add_log_partitions(scores, 1.0, totals)
    check_paths_exist(totals.values)
    return totals


def _allowed_tags(given: ChainInput, tags: Tensor, unknown: int | None) -> Flags:
    """For each sequence, place and tag, whether the tag may be right."""
    if getattr(tags, "ndim", 2) == 3:
        allowed = given.read("sets of tags", tags, given.shape)
        if allowed.dtype != bool:
            raise InputError(f"sets of tags must be boolean, not {tags.dtype}")
        given.refuse(~allowed.any(axis=2), "the set of tags at {} is empty")
        return np.ascontiguousarray(allowed)
    if isinstance(unknown, bool) or not isinstance(unknown, Integral):
        raise InputError(f"unknown must be a whole number, such as -1, not {unknown!r}")
    numbers = given.read_tags(tags)
    given.check_range(numbers, numbers != unknown)
    return (numbers[..., None] == np.arange(given.shape[2])) | (numbers == unknown)[..., None]
