"""Estimates with 95% intervals, over independent episodes."""

from typing import TypedDict

import numpy as np
from scipy import special

TAIL = 0.025


class Estimate(TypedDict):
    value: float
    low: float | None  # None where there are too few episodes to say
    high: float | None


def share(flags: np.ndarray, tail: float = TAIL) -> Estimate:
    """Clopper and Pearson's exact interval."""
    n, k = len(flags), int(np.sum(flags))
    low = float(special.betaincinv(k, n - k + 1, tail)) if k else 0.0
    high = float(special.betaincinv(k + 1, n - k, 1 - tail)) if k < n else 1.0
    return Estimate(value=k / n, low=low, high=high)


def median(values: np.ndarray) -> Estimate | None:
    """Between two order statistics, whatever the distribution. That needs six values."""
    n, ordered = len(values), np.sort(values)
    if n == 0:
        return None
    outside = int(np.sum(special.bdtr(np.arange(n), n, 0.5) <= TAIL))
    if outside == 0:
        return Estimate(value=float(np.median(values)), low=None, high=None)
    return Estimate(value=float(np.median(values)), low=float(ordered[outside - 1]), high=float(ordered[n - outside]))


def mean(values: np.ndarray, floor: float = -np.inf) -> Estimate | None:
    """Student's interval, for a quantity that cannot lie below `floor`."""
    n, values = len(values), np.asarray(values, float)
    if n == 0:
        return None
    value = float(values.mean())
    if n == 1:
        return Estimate(value=value, low=None, high=None)
    half = float(special.stdtrit(n - 1, 1 - TAIL) * values.std(ddof=1) / np.sqrt(n))
    return Estimate(value=value, low=max(value - half, floor), high=value + half)


def rate(shares: np.ndarray) -> Estimate | None:
    """The mean of per-episode shares. If all are zero there is no spread to make an interval from."""
    return mean(shares, floor=0.0) if shares.any() else Estimate(value=0.0, low=None, high=None)


def share_difference(flags: np.ndarray, baseline: np.ndarray) -> Estimate:
    """Paired: Bonett and Price's adjusted interval, which keeps a width when no pair differs."""
    n, gained, lost = len(flags), int(np.sum(flags & ~baseline)), int(np.sum(baseline & ~flags))
    up, down = (gained + 1) / (n + 2), (lost + 1) / (n + 2)
    half = float(special.ndtri(1 - TAIL) * np.sqrt((up + down - (up - down) ** 2) / (n + 2)))
    return Estimate(value=(gained - lost) / n, low=max(up - down - half, -1.0), high=min(up - down + half, 1.0))


def relative_change(values: np.ndarray, baseline: np.ndarray) -> Estimate | None:
    """The ratio of the two means less one, paired, by the delta method. Pairs with a NaN are left out."""
    both = ~np.isnan(values - baseline)
    values, baseline = np.asarray(values, float)[both], np.asarray(baseline, float)[both]
    if not baseline.any():
        return None
    ratio = values.mean() / baseline.mean()
    return mean(ratio - 1 + (values - ratio * baseline) / baseline.mean())
