"""Fitted numbers as the keys of a hull file, each with how well the log determined it."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

from seacordon.errors import InputError
from seacordon.scenario.dotted import nested
from seacordon.scenario.fields import validated
from seacordon.scenario.hull_settings import Coefficients
from seacordon.scenario.hulls import substeps_for
from seacordon.sysid.model import LONGEST_SUBSTEP_S, HullParameters
from seacordon.sysid.pool import Pool
from seacordon.sysid.prior import KnownFigures, Prior

DETERMINED, NEGLIGIBLE = 0.25, 0.1  # 95% bounds, as shares of the value and of what it stands beside
STIFFEST = 25  # the simulator's substeps in ten of the fit's, beyond which RK4 would blow up in the fit
KEYS = {
    "mass_u": "mass.surge_kg",
    "added_v": "mass.sway_kg",
    "mass_r": "mass.yaw_kg_m2",
    "mass_vr": "mass.sway_yaw_kg_m",
    "linear_u": "damping.surge",
    "linear_v": "damping.sway",
    "linear_r": "damping.yaw",
    "quadratic_u": "quadratic.surge",
    "quadratic_v": "quadratic.sway",
    "quadratic_r": "quadratic.yaw",
    "cross_flow": "cross_flow.drag",
    "span": "length_m",
    "max_thrust": "drive.max_thrust_n",
    "arm": "drive.twin_arm_m",
    "lag_s": "drive.lag_s",
    "astern_efficiency": "drive.astern_efficiency",
}

Identifiability = Literal[
    "determined", "negligible", "not determined", "not needed", "given", "assumed", "largest in the log"
]


class ParameterEstimate(NamedTuple):
    key: str  # in the hull file
    value: float
    within: float | None  # 95%
    finding: Identifiability


class Estimator:
    """Turns values in the order of `HullParameters` into a hull."""

    def __init__(self, pool: Pool, prior: Prior, known: KnownFigures) -> None:
        self.prior, self.known, self.shafts = prior, known, pool.shafts
        commands = pool.commands[pool.under_way()]
        thrust, self.moment = commands[:, 0], np.abs(commands[:, 1]).max()
        used = 0.0 if known.twin_arm_m is None else np.abs(commands[:, 1]) / known.twin_arm_m
        self.ahead = (thrust + used).max()
        self.astern = max(-commands.min() if pool.shafts else (used - thrust).max(), 0.0)

    def estimates(self, values: np.ndarray, deviations: np.ndarray) -> list[ParameterEstimate]:
        found, within, known = HullParameters(*values), HullParameters(*1.96 * deviations), self.known
        # The file has the whole mass sideways.
        found = found._replace(added_v=found.mass_u + found.added_v)
        sizes, free = HullParameters(*self.prior.size), HullParameters(*self.prior.free())
        estimates = {}
        for name, key in KEYS.items():
            value, margin, size = (float(getattr(numbers, name)) for numbers in (found, within, sizes))
            finding = _finding(value, margin, size) if getattr(free, name) else "assumed"
            estimates[name] = ParameterEstimate(key, value, margin or None, finding)
        for name, given in (("span", known.length_m), ("mass_u", known.mass_kg), ("arm", known.twin_arm_m)):
            if given is not None:
                estimates[name] = estimates[name]._replace(finding="given")

        def seen(key: str, value: Any) -> ParameterEstimate:
            return ParameterEstimate(f"drive.{key}", float(value), None, "largest in the log")

        if self.shafts:
            astern = found.max_thrust * found.astern_efficiency * self.astern**found.curve
            return [*estimates.values(), seen("max_astern_n", astern)]
        del estimates["astern_efficiency"]
        estimates["max_thrust"] = seen("max_thrust_n", self.ahead)
        if known.twin_arm_m is None:
            unturned = ParameterEstimate("drive.max_moment_n_m", found.max_thrust * found.arm, None, "assumed")
            estimates["arm"] = seen("max_moment_n_m", self.moment) if self.moment else unturned
        return [*estimates.values(), seen("max_astern_n", self.astern)]

    def hull(self, values: np.ndarray) -> Coefficients:
        """Raises an InputError if no hull is like that."""
        estimates = self.estimates(values, np.zeros(len(values)))
        hull = validated(Coefficients, nested({e.key: float(f"{e.value:.5g}") for e in estimates}))
        if substeps_for(hull, 10 * LONGEST_SUBSTEP_S) > STIFFEST:
            raise InputError("it would answer its commands within a twentieth of a second")
        return hull

    def possible(self, values: np.ndarray) -> bool:
        try:
            self.hull(values)
        except InputError:
            return False
        return True


def _finding(value: float, margin: float, size: float) -> Identifiability:
    if not margin:
        return "not needed"
    if margin < DETERMINED * abs(value):
        return "determined"
    return "negligible" if abs(value) + margin < NEGLIGIBLE * size else "not determined"
