"""The losses on oracle costs, against their definitions and finite differences."""

import math
from functools import partial

import gymnasium
import numpy as np
import pytest

torch = pytest.importorskip("torch")

from sp2rl.errors import InputError
from sp2rl.nn import expected_cost, oracle_cross_entropy, wap_loss

INF = math.inf
COSTS = np.array([[0, 1, 3, 0.5], [2, INF, 0, 0], [INF] * 4, [INF, 0, INF, INF], [1, 1, 1, 1]])


def by_pairs(surrogate, scores, costs):
    """A pair's weight integrates 1 / (number of actions that cost at most t) between its costs."""
    grid = np.arange(0.25, 3, 0.5)
    density = 0.5 / (costs[:, None] <= grid).sum(axis=0).clip(1)
    return sum(
        density[(low < grid) & (grid < high)].sum() * surrogate(better - worse)
        for better, low in zip(scores, costs, strict=True)
        for worse, high in zip(scores, costs, strict=True)
    )


DEFINITIONS = [
    (wap_loss, partial(by_pairs, lambda margin: math.log1p(math.exp(-margin)))),
    (partial(wap_loss, surrogate="hinge"), partial(by_pairs, lambda margin: max(0, 1 - margin))),
    (oracle_cross_entropy, lambda s, c: -math.log(np.exp(s[c == c.min()]).sum() / np.exp(s).sum())),
    (expected_cost, lambda s, c: np.exp(s) @ c / np.exp(s).sum()),
]
LOSSES = [loss for loss, _ in DEFINITIONS]


def random_scores():
    return torch.from_numpy(np.random.default_rng(0).normal(size=COSTS.shape))


@pytest.mark.parametrize(("loss", "definition"), DEFINITIONS)
def test_values_follow_the_definition(loss, definition):
    scores = random_scores()
    expected = [
        definition(row[costs < INF], costs[costs < INF]) if costs.min() < INF else 0
        for row, costs in zip(scores.numpy(), COSTS, strict=True)
    ]
    assert loss(scores, COSTS, "none").tolist() == pytest.approx(expected)
    assert loss(scores, torch.tensor(COSTS), "sum").item() == pytest.approx(sum(expected))
    assert loss(scores, COSTS.tolist()).item() == pytest.approx(sum(expected) / 4)
    assert loss(scores[None], COSTS[None], "none")[0].tolist() == pytest.approx(expected)
    assert loss(scores[0], COSTS[0], "none").item() == pytest.approx(expected[0])
    assert loss(scores.bfloat16(), COSTS, "sum").item() == pytest.approx(sum(expected), rel=0.02)


@pytest.mark.parametrize("loss", LOSSES)
def test_gradients_match_finite_differences_and_ignore_illegal_scores(loss):
    scores = random_scores().requires_grad_()
    assert torch.autograd.gradcheck(lambda scores: loss(scores, COSTS, "none"), scores)
    spoilt = scores.detach().masked_fill(torch.tensor(COSTS == INF), torch.nan).requires_grad_()
    torch.testing.assert_close(*(torch.autograd.grad(loss(x, COSTS), x) for x in (scores, spoilt)))
    padding = loss(scores[2:3], COSTS[2:3])
    assert padding == 0 and not torch.autograd.grad(padding, scores)[0].any()


@pytest.mark.parametrize("loss", LOSSES)
def test_a_step_on_an_environments_costs_prefers_a_cheapest_action(loss):
    env = gymnasium.make("sp2rl:sp2rl/Chunking-v0")
    env.reset(seed=0)
    costs = env.unwrapped.oracle_costs()
    scores = torch.zeros(len(costs), requires_grad=True)
    loss(scores, costs).backward()
    assert costs[scores.grad.argmin()] == 0


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("scores", "costs", "message"),
    [
        ([0.0, math.nan], [0, 1], r"the score at \[1\] is nan"),
        ([0.0, 0.0], [-INF, 1], r"the cost at \[0\] is -inf"),
        ([0.0, 0.0], [0, 1, 2], "one shape"),
        ([[0.0], [0.0]], [[0], [1, 2]], "as many for each state"),
    ],
)
def test_a_mistake_gets_one_clear_line(loss, scores, costs, message):
    with pytest.raises(InputError, match=message):
        loss(torch.tensor(scores), costs)
