"""Intervals and paired tests. All are two-sided, at 95%."""

from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from scipy.special import bdtr, stdtr, stdtrit

Z_95 = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """`low` and `high` are None where there is too little to tell."""

    mean: float
    low: float | None = None
    high: float | None = None


def wilson(count: float, total: int) -> Estimate:
    share, spread = count / total, Z_95**2 / total
    centre, half = share + spread / 2, (spread * share * (1 - share) + spread**2 / 4) ** 0.5
    return Estimate(share, max(0.0, (centre - half) / (1 + spread)), min(1.0, (centre + half) / (1 + spread)))


def student(values: Sequence[float]) -> Estimate:
    if len(values) < 2:
        return Estimate(fmean(values))
    mean, half = fmean(values), float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / len(values) ** 0.5
    return Estimate(mean, mean - half, mean + half)


def sign_test(differences: Sequence[float]) -> float:
    """The exact p that gains and losses are as likely as each other. Ties count for neither."""
    gains, losses = sum(one > 0 for one in differences), sum(one < 0 for one in differences)
    return min(1.0, 2 * float(bdtr(min(gains, losses), gains + losses, 0.5))) if gains + losses else 1.0


def paired_t_test(differences: Sequence[float]) -> float | None:
    if len(differences) < 2:
        return None
    mean, error = fmean(differences), stdev(differences) / len(differences) ** 0.5
    return 2 * float(stdtr(len(differences) - 1, -abs(mean) / error)) if error else float(not mean)
