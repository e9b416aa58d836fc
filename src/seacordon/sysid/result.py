"""A fitted hull, with how well it predicts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tomli_w

from seacordon.scenario.hull_settings import Coefficients
from seacordon.sysid.estimates import Estimator, ParameterEstimate
from seacordon.sysid.model import HullParameters
from seacordon.sysid.selection import Choice


class Run(NamedTuple):
    name: str
    duration_s: float  # under way
    current: tuple[float, float]  # steady, east and north [m/s]


class HeldOut(NamedTuple):
    """Predictions by fits that never saw them. Arrays are `[test, ...]`, and misses are in metres."""

    whole_runs: bool  # whether runs were left out whole, and not parts of each
    run: np.ndarray
    start_s: np.ndarray  # in its run
    seconds: np.ndarray  # of each row, from a prediction's start
    measured: np.ndarray  # `[test, row, 3]`: x, y and heading, NaN where the log has none
    predicted: np.ndarray
    last: np.ndarray  # the row at which it ends
    near: np.ndarray  # the miss after 5 s
    reckoned: np.ndarray  # dead reckoning's
    far: np.ndarray  # the miss at its end
    sailed: np.ndarray


@dataclass(frozen=True)
class HullFit:
    hull: Coefficients
    estimates: list[ParameterEstimate]
    model: str
    models: dict[str, tuple[float, float]]  # each one's mean miss after 5 s, and at the predictions' ends [m]
    values: HullParameters
    runs: list[Run]
    noise: tuple[float, float]  # left in positions [m] and headings [rad]
    notes: list[str]
    held_out: HeldOut

    @property
    def current(self) -> tuple[float, float]:
        """Of the longest run."""
        return max(self.runs, key=lambda run: run.duration_s).current

    def miss(self) -> float:
        """The mean of the held-out predictions after 5 s [m]."""
        return float(self.held_out.near.mean())

    def reckoning_miss(self) -> float:
        """The same for carrying on at the last velocity."""
        return float(self.held_out.reckoned.mean())

    def error(self) -> float:
        """Of the held-out predictions of up to 20 s, as a share of the distance sailed."""
        return float(self.held_out.far.sum() / max(self.held_out.sailed.sum(), 1.0))

    def undetermined(self) -> list[str]:
        return [estimate.key for estimate in self.estimates if estimate.finding in ("not determined", "assumed")]

    def toml(self) -> str:
        remarks = {e.key: e.finding for e in self.estimates if e.finding != "determined"}
        lines = [f"# {key}: {finding}\n" for key, finding in remarks.items()]
        return "".join(lines) + "\n" + tomli_w.dumps(self.hull.model_dump(exclude_none=True, exclude={"description"}))


def result_of(choice: Choice, estimator: Estimator, notes: list[str]) -> HullFit:
    fit, tests, pool = choice.fit, choice.tests, choice.tests.pool
    predicted, start = choice.predicted[choice.model], tests.start
    held_out = HeldOut(
        whole_runs=choice.whole_runs,
        run=tests.runs(),
        start_s=pool.time[tests.passages.rows[start]],
        seconds=np.arange(len(predicted) - start) * pool.step_s,
        measured=tests.passages.pose[start:].swapaxes(0, 1),
        predicted=predicted[start:].swapaxes(0, 1),
        last=tests.far - start,
        near=tests.misses(predicted, tests.near),
        reckoned=tests.misses(tests.reckoned(predicted), tests.near),
        far=tests.misses(predicted, tests.far),
        sailed=tests.sailed(),
    )
    runs = zip(pool.names, pool.seconds_under_way().tolist(), fit.currents.tolist(), strict=True)
    return HullFit(
        hull=estimator.hull(fit.values),
        estimates=estimator.estimates(fit.values, fit.deviations),
        model=choice.model,
        models={model: tests.mean_misses(poses) for model, poses in choice.predicted.items()},
        values=HullParameters(*fit.values.tolist()),
        runs=[Run(name, seconds, (east, north)) for name, seconds, (east, north) in runs],
        noise=(float(fit.noise.spread[0]), float(fit.noise.spread[2])),
        notes=notes,
        held_out=held_out,
    )
