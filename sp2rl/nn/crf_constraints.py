"""Which tags may not start, follow one another or end, and those of BIO and BIOES labels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from sp2rl.arrays import Flags
from sp2rl.errors import InputError

_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
"""BILOU and BMES have other letters for the roles of BIOES."""


class ForbiddenTransitions(NamedTuple):
    """What no path of a `CRF` may do. Each part is a boolean tensor, array or list, or None.

    Parameters
    ----------
    transitions : of shape (num_tags, num_tags), optional
        True at `[i, j]` if tag `j` may not follow tag `i`.
    start, end : of shape (num_tags,), optional
        True for the tags that may not come first, and last.
    """

    transitions: Any = None
    start: Any = None
    end: Any = None


def forbidden_by_labels(labels: Sequence[str] | Mapping[int, str]) -> ForbiddenTransitions:
    """Forbid all that would give an ill-formed span.

    Parameters
    ----------
    labels : list of str, or dict
        The name of each tag, such as `O`, `B-PER` and `I-PER`, in order or by number. The scheme is
        BIOES if some name ends a span (`E`, `S`, or BILOU's `L`, `U`), and else BIO, in which every
        span starts with `B`. A name without such a prefix is outside all spans, as `O` is.

    Returns
    -------
    ForbiddenTransitions
        For the `forbidden` argument of `CRF`.
    """
    if isinstance(labels, Mapping):
        if set(labels) != set(range(len(labels))):
            raise InputError("a dictionary of labels must map the numbers from 0 up to their names")
        labels = [labels[tag] for tag in range(len(labels))]
    if isinstance(labels, str | set | frozenset) or not all(isinstance(x, str) for x in labels):
        raise InputError("labels must be the tags' names in order, such as ['O', 'B-PER', 'I-PER']")
    parts = [_role_and_kind(label) for label in labels]
    if all(role == "O" for role, _ in parts):
        raise InputError("no label has a prefix of BIO or BIOES, such as the B- of B-PER")
    roles, kinds = (np.array(column) for column in zip(*parts, strict=True))
    marks_ends = np.isin(roles, ["E", "S"]).any()
    needs = {"B": "E", "I": "BE", "E": "B"} if marks_ends else {"I": "B"}
    for label, (role, kind) in zip(labels, parts, strict=True):
        for needed in needs.get(role, ""):
            if (needed, kind) not in parts:
                raise InputError(
                    f"no path could use {label!r}, as no label {'starts' if needed == 'B' else 'ends'} "
                    "such a span: add one, or convert the tags to BIO or BIOES"
                )
    is_open, continues = np.isin(roles, ["B", "I"]), np.isin(roles, ["I", "E"])
    must_continue = is_open & marks_ends
    may_continue = is_open[:, None] & (kinds[:, None] == kinds)
    transitions = np.where(continues, ~may_continue, must_continue[:, None])
    return ForbiddenTransitions(*map(torch.from_numpy, (transitions, continues, must_continue)))


def _role_and_kind(label: str) -> tuple[str, str]:
    if label[:1] in _ROLES and label[1:2] in ("", "-", "_"):
        return _ROLES[label[0]], label[2:]
    return "O", ""


def as_table(forbidden: ForbiddenTransitions, num_tags: int) -> Flags:
    """One table, laid out as `TagScores.transitions`."""
    if not isinstance(forbidden, ForbiddenTransitions):
        raise InputError(
            f"forbidden must be a ForbiddenTransitions, not a {type(forbidden).__name__}: "
            "forbidden_by_labels makes one from the tags' names"
        )
    table = np.zeros((num_tags + 2, num_tags), bool)
    for name, rows in (("start", table[0]), ("transitions", table[1:-1]), ("end", table[-1])):
        given = getattr(forbidden, name)
        if given is not None:
            flags = given.numpy(force=True) if torch.is_tensor(given) else np.asarray(given)
            if flags.shape != rows.shape or flags.dtype != bool:
                raise InputError(
                    f"forbidden.{name} must be boolean and of shape {rows.shape}, "
                    f"but is {flags.dtype} of shape {flags.shape}"
                )
            rows[:] = flags
    return table
