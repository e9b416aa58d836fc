"""From each episode's success to scores with 95% intervals.

A method's results have an array `[run, episode]` for each task. A run is one training seed.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from seacordon.episodes import statistics
from seacordon.episodes.statistics import Estimate

RESAMPLES = 5000
Results = Sequence[np.ndarray]


def task_success(flags: np.ndarray) -> Estimate:
    """Several runs' interval is over the runs, but never narrower than the episodes of one allow."""
    if len(flags) == 1:
        return statistics.share(flags[0])
    of_episodes = _averaged([statistics.share(run) for run in flags])
    return _wider(of_episodes, _bootstrap(np.mean, [flags.mean(axis=1)]))


def task_difference(flags: np.ndarray, baseline: np.ndarray) -> Estimate:
    """Paired by episode. Runs are not paired, so each is set against each."""
    of_episodes = _averaged([statistics.share_difference(run, other) for run in flags for other in baseline])
    if len(flags) == len(baseline) == 1:
        return of_episodes

    def difference(own: np.ndarray, others: np.ndarray, axis: int) -> Any:
        return own.mean(axis) - others.mean(axis)

    return _wider(of_episodes, _bootstrap(difference, [flags.mean(axis=1), baseline.mean(axis=1)]))


def mean_of_tasks(estimates: Sequence[Estimate]) -> Estimate:
    """MOVER (Zou and Donner 2008) for independent tasks: with n values v, low = mean(v) - sqrt(sum (v - low)²) / n."""
    value, low, high = _columns(estimates)
    mean, below, above = value.mean(), np.linalg.norm(value - low), np.linalg.norm(high - value)
    return Estimate(value=float(mean), low=float(mean - below / len(value)), high=float(mean + above / len(value)))


def interquartile_mean(results: Results) -> Estimate:
    """Of every run's success on every task, with runs resampled within each task.

    After Agarwal et al. 2021, "Deep Reinforcement Learning at the Edge of the Statistical Precipice".
    """

    def of_all(*tasks: np.ndarray, axis: int) -> Any:
        return stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis)

    return _bootstrap(of_all, [flags.mean(axis=1) for flags in results])


def _bootstrap(statistic: Callable[..., Any], samples: list[np.ndarray]) -> Estimate:
    """By percentiles, with each sample resampled on its own."""
    padded = [np.resize(sample, max(len(sample), 2)) for sample in samples]  # scipy refuses a sample of one
    resampled = functools.partial(stats.bootstrap, n_resamples=RESAMPLES, method="percentile", vectorized=True)
    low, high = resampled(padded, statistic, rng=0).confidence_interval
    return Estimate(value=float(statistic(*samples, axis=-1)), low=float(low), high=float(high))


def _columns(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.array([[each["value"], each["low"], each["high"]] for each in estimates], float).T


def _averaged(estimates: Sequence[Estimate]) -> Estimate:
    value, low, high = _columns(estimates).mean(axis=1).tolist()
    return Estimate(value=value, low=low, high=high)


def _wider(first: Estimate, second: Estimate) -> Estimate:
    _, low, high = _columns([first, second])
    return Estimate(value=first["value"], low=float(low.min()), high=float(high.max()))
