"""95% intervals and paired tests."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Doubles

LEVEL = 0.05


class Estimate(NamedTuple):
    """A mean, its interval, and the two-sided p of a true mean of 0. NaN where they are unknown."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


def over_seeds(values: ArrayLike) -> Estimate:
    """The mean of a value per seed, by Student's t. On differences, this is the paired t-test."""
    sample = np.asarray(values, np.float64)
    return _student(float(sample.mean()), [sample])


def over_seeds_and_examples(differences: ArrayLike) -> Estimate:
    """The mean of a (seeds, examples) matrix whose rows and columns are both random draws.

    Seeds alone make any gap between two steady learners look certain, however small the test set.
    The two variances are added (Clark's min F'), which errs on the side of caution.
    """
    matrix = np.asarray(differences, np.float64)
    return _student(float(matrix.mean()), [matrix.mean(axis=1), matrix.mean(axis=0)])


def holm(p_values: ArrayLike) -> Doubles:
    """Holm's adjustment for making several tests. NaN stays NaN and does not count as a test."""
    p = np.array(p_values, np.float64)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return p


def _student(mean: float, sources: list[Doubles]) -> Estimate:
    """An estimate whose variance is the sum over `sources`, with Satterthwaite's degrees of freedom."""
    from scipy.stats import t

    sources = [source for source in sources if len(source) > 1]
    if not sources:
        return Estimate(mean)
    if not any(np.ptp(source) for source in sources):
        return Estimate(mean, mean, mean, 1.0 if mean == 0 else math.nan)
    sizes = np.array([len(source) for source in sources])
    variances = np.array([source.var(ddof=1) for source in sources]) / sizes
    freedom = 1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()
    error = math.sqrt(variances.sum())
    margin = float(t.isf(LEVEL / 2, freedom)) * error
    return Estimate(mean, mean - margin, mean + margin, float(2 * t.sf(abs(mean) / error, freedom)))
