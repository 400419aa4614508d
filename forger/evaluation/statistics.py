"""Intervals and paired tests. All are two-sided, at 95%."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from scipy import stats

Z_95 = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """`low` and `high` are None where there is too little to tell."""

    mean: float
    low: float | None = None
    high: float | None = None


def wilson(count: float, total: int) -> Estimate:
    low, high = stats.binomtest(round(count), total).proportion_ci(method="wilson")
    return Estimate(count / total, float(low), float(high))


def student(values: Sequence[float]) -> Estimate:
    mean = fmean(values)
    if len(set(values)) < 2:  # values that all agree say nothing of how far the next may be
        return Estimate(mean)
    half = float(stats.t.ppf(0.975, len(values) - 1)) * stdev(values) / len(values) ** 0.5
    return Estimate(mean, mean - half, mean + half)


def paired_lead(values: Sequence[float], others: Sequence[float]) -> float:
    """How far `values` lead `others`, which are of the same seeds, in standard errors of their differences."""
    gains = [value - other for value, other in zip(values, others, strict=True)]
    mean, error = fmean(gains), stdev(gains) / len(gains) ** 0.5 if gains[1:] else 0
    return mean / error if error else mean and math.copysign(math.inf, mean)


def sign_test(differences: Sequence[float]) -> float:
    """The exact p that gains and losses are as likely as each other. Ties count for neither."""
    signs = [one > 0 for one in differences if one]
    return float(stats.binomtest(sum(signs), len(signs)).pvalue) if signs else 1.0


def paired_t_test(differences: Sequence[float]) -> float | None:
    if len(set(differences)) < 2:
        return sign_test(differences) if differences[1:] else None
    return float(stats.ttest_1samp(differences, 0).pvalue)
