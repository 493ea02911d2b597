import math

import numpy as np
import pytest
from scipy import stats

from sp2rl.study.statistics import holm, over_seeds, over_seeds_and_examples


def test_seeds_give_scipys_paired_t_test():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 5))
    reference = stats.ttest_rel(ours, theirs)
    expected = (ours - theirs).mean(), *reference.confidence_interval(), reference.pvalue
    assert over_seeds(ours - theirs) == pytest.approx(expected)


@pytest.mark.parametrize("n_seeds", [1, 4])
def test_without_variation_between_seeds_the_examples_decide(n_seeds):
    row = np.random.default_rng(1).normal(0.2, size=40)
    estimate = over_seeds_and_examples(np.tile(row, (n_seeds, 1)))
    assert estimate.p == pytest.approx(stats.ttest_1samp(row, 0).pvalue)


@pytest.mark.parametrize(("by_seed", "by_example"), [(0.5, 0), (0, 1), (0.2, 1)])
def test_equal_learners_are_rarely_called_different(by_seed, by_example):
    rng = np.random.default_rng(2)

    def differences():
        effects = rng.normal(0, by_seed, (5, 1)) + rng.normal(0, by_example, (1, 60))
        return effects + rng.normal(0, 0.5, (5, 60))

    alarms = np.mean([over_seeds_and_examples(differences()).p < 0.05 for _ in range(600)])
    assert 0.015 < alarms < 0.08


def test_what_cannot_be_estimated_is_nan():
    assert math.isnan(over_seeds([0.3]).low)
    assert math.isnan(over_seeds([0.1, 0.1, 0.1]).p)
    assert over_seeds_and_examples(np.zeros((3, 4))) == (0, 0, 0, 1)


def test_holm_on_a_worked_case():
    adjusted = holm([0.01, 0.04, math.nan, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, 0.06, math.nan, 0.06, 0.02])
    assert list(holm([0.6, 0.7])) == [1, 1]
