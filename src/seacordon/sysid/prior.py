"""First guesses at a hull's numbers, their limits, and the nested models that free more and more of them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seacordon.sysid.model import HullParameters
from seacordon.sysid.pool import Pool
from seacordon.sysid.wiring import LEAST_EXPLAINED, forces_of, responses

LEAST_TURN = 0.35  # rad
QUICKEST_SWAY = 9.0  # of each kind of sideways drag over the mass, 1/s. More only makes a hull slow to simulate
# Each model frees these numbers, and those of the models before it.
MODELS = {
    "linear": "mass_u mass_r linear_u linear_v linear_r max_thrust arm lag_s astern_efficiency compass_error",
    "quadratic": "added_v quadratic_u quadratic_v quadratic_r",
    "calibrated": "curve imbalance antenna",
    "coupled": "mass_vr cross_flow",
}
TURNING = "added_v mass_r mass_vr linear_v linear_r quadratic_v quadratic_r cross_flow arm imbalance antenna"
# These are fitted as logarithms: they trade off by their products, and no hull has one of 0.
_BY_RATIO = np.isin(HullParameters._fields, ["mass_u", "mass_r", "linear_v", "linear_r", "max_thrust", "arm"])
RATIO_SPREAD = 0.7


class KnownFigures(NamedTuple):
    """What the user says of the boat, which a log cannot show."""

    length_m: float | None = None
    mass_kg: float | None = None
    twin_arm_m: float | None = None


@dataclass(frozen=True)
class Prior:
    """Arrays in the order of `HullParameters`. A number whose limits are equal is not fitted."""

    guess: np.ndarray
    size: np.ndarray  # what a number is large or small beside
    lowest: np.ndarray
    highest: np.ndarray

    def spread(self, values: np.ndarray) -> np.ndarray:
        """How far each number moves, near these values, for one standard deviation."""
        return np.where(_BY_RATIO, RATIO_SPREAD * values, 2 * self.size)

    def offset(self, values: np.ndarray) -> np.ndarray:
        """From the guess, in standard deviations."""
        offset = (values - self.guess) / (2 * self.size)
        offset[_BY_RATIO] = np.log(values[_BY_RATIO] / self.guess[_BY_RATIO]) / RATIO_SPREAD
        return offset

    def at(self, offset: np.ndarray) -> np.ndarray:
        values = self.guess + 2 * self.size * offset
        values[_BY_RATIO] = self.guess[_BY_RATIO] * np.exp(RATIO_SPREAD * offset[_BY_RATIO])
        return values.clip(self.lowest, self.highest)

    def free(self) -> np.ndarray:
        return self.lowest < self.highest

    def holding(self, names: Collection[str]) -> Prior:
        held = np.array([name in names for name in HullParameters._fields])
        lowest, highest = (np.where(held, self.guess, limit) for limit in (self.lowest, self.highest))
        return replace(self, lowest=lowest, highest=highest)

    def within(self, model: str) -> Prior:
        later = list(MODELS.values())[list(MODELS).index(model) + 1 :]
        return self.holding(" ".join(later).split())


def prior_of(pool: Pool, known: KnownFigures, notes: list[str]) -> Prior:
    (surge, yaw), shafts = responses(pool), pool.shafts
    forces, speeds = forces_of(pool)[pool.under_way()], pool.rough[pool.under_way(), 3:]
    steered = yaw.explained >= LEAST_EXPLAINED
    mass = 1.05 * (known.mass_kg or 10 * (known.length_m or 2.0) ** 3) if shafts else surge.seconds / surge.gain
    length = known.length_m or float(np.clip((mass / 10) ** (1 / 3), 0.3, 200))
    thrust = mass * surge.gain / surge.seconds if shafts else forces[:, 0].max()
    arm = known.twin_arm_m or (np.abs(forces[:, 1]).max() / thrust if steered and not shafts else length / 5)
    inertia = 0.1 * mass * length**2
    turning = (thrust * arm if shafts else 1.0) / abs(yaw.gain) if steered else max(inertia / 0.5, thrust * arm)
    # Half of mass times length squared is more than all the mass at the two ends would give.
    most_inertia = (0.5 if shafts and known.length_m else 3.0) * mass * length**2
    if steered:
        inertia = float(np.clip(turning * yaw.seconds, inertia / 3, 3 * inertia))
    u, v, r = np.maximum(np.sqrt((speeds**2).mean(axis=0)), [0.2, 0.1, 0.05])
    slowing, side = mass / surge.seconds, 2 * mass / surge.seconds
    most_side = max(QUICKEST_SWAY * mass, side)
    most_square = most_side / max(np.quantile(speeds[:, 0], 0.99), u)

    def about(guess: float, free: bool = True) -> tuple[float, ...]:
        return (guess, guess, guess / 20, guess * 20) if free else (guess,) * 4

    def from_zero(size: float, share: float = 0.0, least: float = 0.0, most: float = np.inf) -> tuple[float, ...]:
        return share * size, min(size, most), least * size, min(50 * size, most)

    def either_sign(size: float, most: float) -> tuple[float, ...]:
        return 0.0, size, -most, most

    rows = HullParameters(
        mass_u=about(mass, not shafts),
        added_v=(0.0, mass, 0.0, (3 if shafts else 20) * mass),
        mass_r=(inertia, inertia, inertia / 20, most_inertia),
        mass_vr=either_sign(0.2 * np.sqrt(mass * inertia), 0.7 * np.sqrt(mass * inertia)),
        linear_u=from_zero(slowing, 1.0, 1e-3),
        linear_v=from_zero(side, 1.0, 1e-3, most_side),
        linear_r=from_zero(turning, 1.0, 1e-3),
        quadratic_u=from_zero(slowing / u),
        quadratic_v=from_zero(side / v, most=most_square),
        quadratic_r=from_zero(turning / r),
        cross_flow=from_zero(side / (v * length), most=most_square / length),
        span=about(length, free=False),
        max_thrust=about(thrust, shafts),
        arm=(arm, arm / 2, length / 50, length / 2) if shafts and not known.twin_arm_m else about(arm, free=False),
        lag_s=(0.1, 0.3, 0.01, 10.0),
        astern_efficiency=(0.7, 0.7, 0.05, 2.0) if shafts else about(1.0, free=False),
        curve=(2.0, 0.5, 0.7, 3.0),
        imbalance=either_sign(0.05, 0.3),
        antenna=either_sign(length / 5, length / 2),
        compass_error=either_sign(0.05, 0.5),
    )
    prior = Prior(*np.array(rows).T).holding(() if shafts else ("curve", "imbalance"))
    swings = [np.ptp(pool.rough[pool.under_way() & (pool.run == run), 2]) for run in range(len(pool.names))]
    if max(swings) < LEAST_TURN or not forces[:, 1].any():
        notes.append("The boat is hardly steered, so its sway and yaw are guessed from its size.")
        return prior.holding(TURNING.split())
    return prior
