"""Cross-validation: fit each nested model without a part of the log, and keep the simplest that predicts it well."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seacordon.sysid.model import Passages
from seacordon.sysid.multiple_shooting import FIRST_NOISE, Shooting, Solution
from seacordon.sysid.pool import Pool
from seacordon.sysid.predictions import Tests
from seacordon.sysid.prior import MODELS, Prior

FOLDS = 3
LARGEST_RUN = 0.6  # of the time under way. With a larger one left out, too little would remain
SHORT_WINDOW_S, SHORT_IN_LONG = 2.5, 4  # short windows come first, since they forgive a poor guess
WORTH = 0.03  # the share by which a fuller model must predict better


@dataclass(frozen=True)
class Choice:
    model: str
    fit: Solution  # to all of the log
    tests: Tests
    whole_runs: bool  # whether runs were left out whole, and not parts of each
    predicted: dict[str, np.ndarray]  # each model's poses in the tests
    misled_m: float  # the chosen model's mean miss when it is given the wrong commands


def choose(pool: Pool, prior: Prior, possible: Callable[[np.ndarray], bool]) -> Choice:
    fold, whole_runs = _folds(pool)
    part = np.where(pool.under_way(), pool.stretch * FOLDS + fold, -1)
    tests = Tests.of(pool, part, fold)
    short = max(pool.rows_in(SHORT_WINDOW_S), 3)
    everything = Passages.of(pool, _cut(part, short * SHORT_IN_LONG))

    def fitted(passages: Passages, models: list[str]) -> dict[str, Solution]:
        """Each model begins where the one before it ended."""

        def solved(model: str, window: int, first: Solution) -> Solution:
            return Shooting(pool, passages, window, prior.within(model), possible, prior.free()).solve(first)

        fit, fits = Solution(prior.guess, np.zeros((len(pool.names), 2)), FIRST_NOISE, prior.size), {}
        fit = solved(models[0], short, fit)
        for model in models:
            fit = solved(model, short * SHORT_IN_LONG, fit)
            fits[model] = fit = solved(model, short * SHORT_IN_LONG, fit)  # again, with the noise that it found
        return fits

    def without(left_out: int) -> Passages:
        """The same shape as the whole, so that one program serves."""
        unseen = fold[everything.rows[0]] == left_out
        return everything._replace(pose=np.where(unseen[:, None], np.nan, everything.pose))

    models = list(MODELS)
    folds = [fitted(without(left_out), models) for left_out in range(FOLDS)]
    predicted = {model: tests.predicted([fits[model] for fits in folds], whole_runs) for model in models}
    scores = {model: _score(tests, poses) for model, poses in predicted.items()}
    model = next(model for model in models if scores[model] <= (1 + WORTH) * min(scores.values()))
    misled = tests.with_wrong_commands().predicted([fits[model] for fits in folds], whole_runs)
    final = fitted(everything, models[: models.index(model) + 1])[model]
    return Choice(model, final, tests, whole_runs, predicted, tests.mean_misses(misled)[0])


def _score(tests: Tests, poses: np.ndarray) -> float:
    """Both horizons count alike: noise hides a model's faults at the near one, and chance rules at the far one."""
    return float(np.sqrt(np.prod(tests.mean_misses(poses))))


def _folds(pool: Pool) -> tuple[np.ndarray, bool]:
    """Each row's fold, and whether those are made of whole runs."""
    seconds = pool.seconds_under_way()
    if len(seconds) >= FOLDS and seconds.max() <= LARGEST_RUN * seconds.sum():
        of_run, loads = np.zeros(len(seconds), int), np.zeros(FOLDS)
        for run in np.argsort(-seconds, kind="stable"):
            of_run[run] = loads.argmin()
            loads[of_run[run]] += seconds[run]
        return of_run[pool.run], True
    sailed_s = (np.cumsum(pool.under_way()) - 0.5) * pool.step_s - (np.cumsum(seconds) - seconds)[pool.run]
    return (FOLDS * sailed_s / seconds[pool.run]).astype(int).clip(0, FOLDS - 1), False


def _cut(part: np.ndarray, length: int) -> np.ndarray:
    """Row numbers `[row, passage]`, and -1 past the end of a part."""
    edges = np.flatnonzero(np.diff(part, prepend=-2, append=-2))
    spans = [(first, last) for first, last in itertools.pairwise(edges) if part[first] >= 0]
    firsts, lasts = np.array([(row, last) for first, last in spans for row in range(first, last, length)]).T
    rows = firsts + np.arange(length)[:, None]
    return np.where(rows < lasts, rows, -1)
