"""Estimates with 95% intervals, over independent episodes."""

from typing import TypedDict

import numpy as np
import scipy  # which imports `special` when it is first used: that takes a tenth of a warm `run`

TAIL = 0.025


class Estimate(TypedDict):
    value: float
    low: float | None  # None where there are too few episodes to say
    high: float | None


def share(flags: np.ndarray, tail: float = TAIL) -> Estimate:
    """Clopper and Pearson's exact interval."""
    n, k = len(flags), int(np.sum(flags))
    low = float(scipy.special.betaincinv(k, n - k + 1, tail)) if k else 0.0
    high = float(scipy.special.betaincinv(k + 1, n - k, 1 - tail)) if k < n else 1.0
    return Estimate(value=k / n, low=low, high=high)


def median(values: np.ndarray) -> Estimate | None:
    """Between two order statistics, whatever the distribution. That needs six values."""
    n, ordered = len(values), np.sort(values)
    if n == 0:
        return None
    outside = int(np.sum(scipy.special.bdtr(np.arange(n), n, 0.5) <= TAIL))
    if outside == 0:
        return Estimate(value=float(np.median(values)), low=None, high=None)
    return Estimate(value=float(np.median(values)), low=float(ordered[outside - 1]), high=float(ordered[n - outside]))


def mean(values: np.ndarray) -> Estimate | None:
    """Student's interval."""
    n, values = len(values), np.asarray(values, float)
    if n == 0:
        return None
    value = float(values.mean())
    if n == 1:
        return Estimate(value=value, low=None, high=None)
    half = float(scipy.special.stdtrit(n - 1, 1 - TAIL) * values.std(ddof=1) / np.sqrt(n))
    return Estimate(value=value, low=value - half, high=value + half)


def rate(shares: np.ndarray, most: float = 1.0) -> Estimate:
    """The mean of per-episode shares or counts, most of which may be zero and a few of which may be up to `most`.

    The gamma interval of Fay and Feuer (1997, Statistics in Medicine 16, 791). With m the mean, v its variance and
    G(p; m, v) the quantile of the gamma distribution that has that mean and variance,

        low = G(p; m, v),    high = G(1 - p; m + w, v + w^2),

    where w allows for one large episode that the sample missed. Theirs is the largest weight, which is known. Ours is
    not, and the largest of a few skewed sizes falls short of it, so with k of the n shares above zero

        w = (max - m) / n * (1 + 4 (1 - k/n) / k^(1/4)).

    That factor is set by simulation, to cover lognormal sizes. p = Phi(-t), for Student's t at 97.5%, allows for v
    being an estimate. If every share is zero, nothing says how large one would be, and there is no interval.
    """
    shares = np.asarray(shares, float)
    n, k = len(shares), np.count_nonzero(shares)
    m = float(shares.mean())
    if n == 1 or k == 0:
        return Estimate(value=m, low=None, high=None)
    if np.ptp(shares) == 0:
        return Estimate(value=m, low=m, high=m)
    v = shares.var(ddof=1) / n
    w = (shares.max() - m) / n * (1 + 4 * (1 - k / n) / k**0.25)
    p = scipy.special.ndtr(-scipy.special.stdtrit(n - 1, 1 - TAIL))
    low = scipy.special.gammaincinv(m**2 / v, p) * v / m
    high = scipy.special.gammainccinv((m + w) ** 2 / (v + w**2), p) * (v + w**2) / (m + w)
    return Estimate(value=m, low=float(low), high=min(float(high), most))


def rate_difference(shares: np.ndarray, baseline: np.ndarray, most: float = 1.0) -> Estimate:
    """Paired: the `rate` of the rises from the baseline less that of the falls, so what a pair has in common cancels.

    MOVER (Zou and Donner 2008, Statistics in Medicine 27, 1693) joins the two. With d the difference, r the
    correlation, and a and b the distances from a rate to the upper and the lower end of its interval,

        low = d - sqrt(b_rise^2 + a_fall^2 - 2 r b_rise a_fall),
        high = d + sqrt(a_rise^2 + b_fall^2 - 2 r a_rise b_fall).

    If no pair differs, as when both rates are zero throughout, there is no interval.
    """
    changes = np.asarray(shares, float) - baseline
    d = float(changes.mean())
    if len(changes) == 1 or not changes.any():
        return Estimate(value=d, low=None, high=None)
    rises, falls = np.maximum(changes, 0), np.maximum(-changes, 0)
    b_rise, a_rise = _margins(rises, changes, most)
    b_fall, a_fall = _margins(falls, changes, most)
    r = np.corrcoef(rises, falls)[0, 1] if rises.any() and falls.any() else 0.0
    low = d - np.sqrt(b_rise**2 + a_fall**2 - 2 * r * b_rise * a_fall)
    high = d + np.sqrt(a_rise**2 + b_fall**2 - 2 * r * a_rise * b_fall)
    return Estimate(value=d, low=max(float(low), -most), high=min(float(high), most))


def _margins(part: np.ndarray, changes: np.ndarray, most: float) -> tuple[float, float]:
    """How far below and above its mean the rate of the rises, or of the falls, may lie."""
    found = rate(part, most)
    if found["low"] is not None and found["high"] is not None:
        return found["value"] - found["low"], found["high"] - found["value"]
    # None was seen. Poisson's limit for a count of zero says how many of the tied pairs might have shown one, and
    # the changes in the other direction say how large.
    count = -np.log(TAIL) * np.mean(changes == 0)
    size = np.average(np.abs(changes), weights=np.abs(changes))
    return 0.0, float(count * size / len(changes))


def share_difference(flags: np.ndarray, baseline: np.ndarray) -> Estimate:
    """Paired: Bonett and Price's adjusted interval, which keeps a width when no pair differs."""
    n, gained, lost = len(flags), int(np.sum(flags & ~baseline)), int(np.sum(baseline & ~flags))
    up, down = (gained + 1) / (n + 2), (lost + 1) / (n + 2)
    half = float(scipy.special.ndtri(1 - TAIL) * np.sqrt((up + down - (up - down) ** 2) / (n + 2)))
    return Estimate(value=(gained - lost) / n, low=max(up - down - half, -1.0), high=min(up - down + half, 1.0))


def relative_change(values: np.ndarray, baseline: np.ndarray) -> Estimate | None:
    """The ratio of the two means less one, paired, by the delta method. Pairs with a NaN are left out."""
    both = ~np.isnan(values - baseline)
    values, baseline = np.asarray(values, float)[both], np.asarray(baseline, float)[both]
    if not baseline.any():
        return None
    ratio = values.mean() / baseline.mean()
    return mean(ratio - 1 + (values - ratio * baseline) / baseline.mean())
