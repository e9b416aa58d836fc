"""The numbers that are fitted to a boat's log, the hull that they make, and first guesses at them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.signal import lfilter

from seacordon.world.geometry import Vec
from seacordon.world.hull import Hull, Inputs
from seacordon.world.hull_parts import Hydrodynamics, Propellers, Shafts


class HullParameters(NamedTuple):
    """In SI. The last three belong to the day and not to the hull."""

    mass_u: Any
    mass_v: Any
    mass_r: Any
    mass_vr: Any
    linear_u: Any
    linear_v: Any
    linear_r: Any
    quadratic_u: Any
    quadratic_v: Any
    quadratic_r: Any
    cross_flow: Any
    span: Any
    max_thrust: Any
    arm: Any
    lag_s: Any
    astern_efficiency: Any
    current_x: Any
    current_y: Any
    compass_error: Any


class Model(NamedTuple):
    hull: Hull
    propellers: Propellers
    current: Vec
    compass_error: Array
    shafts: bool  # whether commands are the shafts' shares of full speed ahead, and not thrust and moment

    def inputs(self, commands: Array) -> Inputs:
        first, second = jnp.unstack(commands, axis=-1)
        if not self.shafts:
            return Inputs(first, second)
        full = jnp.sqrt(self.hull.max_thrust / 2)
        return Inputs(*self.propellers.push(Shafts(first * full, second * full)))

    def settled(self, commands: Array) -> Shafts:
        inputs = self.inputs(commands)
        return self.propellers.commanded(inputs.thrust, inputs.moment)


def model_of(values: Array, shafts: bool) -> Model:
    """Sailing reads none of the figures that are left at zero."""
    n = HullParameters(*jnp.unstack(values))
    water = Hydrodynamics(
        n.mass_vr, n.linear_u, n.linear_v, n.linear_r, n.quadratic_u, n.quadratic_v, n.quadratic_r, n.cross_flow, n.span
    )
    propellers = Propellers(0.0, n.astern_efficiency, n.arm, n.lag_s, 1.0)
    unread = dict.fromkeys(("damping_u", "damping_v", "damping_r", "max_moment", "cruise_speed"), 0.0)
    unread |= dict.fromkeys(("windage", "length", "beam"), 0.0)
    hull = Hull(n.mass_u, n.mass_v, n.mass_r, max_thrust=n.max_thrust, water=water, propellers=propellers, **unread)
    return Model(hull, propellers, Vec(n.current_x, n.current_y), n.compass_error, shafts)


@dataclass(frozen=True)
class Prior:
    """Arrays in the order of `HullParameters`. A number whose limits are equal is not fitted."""

    guess: np.ndarray
    size: np.ndarray  # what a number is large or small beside
    lowest: np.ndarray
    highest: np.ndarray

    @property
    def spread(self) -> np.ndarray:
        return 2 * self.size

    def free(self) -> np.ndarray:
        return self.lowest < self.highest

    def scattered(self, change: np.ndarray) -> np.ndarray:
        """A change of the free numbers, in spreads, as a change of all."""
        whole = np.zeros(len(self.guess))
        whole[self.free()] = change
        return whole * self.spread

    def without_turning(self) -> Prior:
        """For a straight run, in which sway and yaw could only be fitted to the noise."""
        held = np.array([name.endswith(("_v", "_r", "_vr", "cross_flow", "arm")) for name in HullParameters._fields])
        lowest, highest = (np.where(held, self.guess, limit) for limit in (self.lowest, self.highest))
        return replace(self, lowest=lowest, highest=highest)

    def fixed_at(self, values: np.ndarray) -> Prior:
        return replace(self, guess=values, lowest=values, highest=values)


class KnownFigures(NamedTuple):
    """What the user says of the boat, which a log cannot show."""

    length_m: float | None = None
    mass_kg: float | None = None
    twin_arm_m: float | None = None


class Response(NamedTuple):
    """A first-order lag from a command to a speed."""

    gain: float
    seconds: float


def response(command: np.ndarray, speed: np.ndarray, step_s: float) -> Response | None:
    """The lag that explains the speed best, or None if the command explains under a fifth of it."""
    best, explained = None, 0.2 * speed @ speed
    for seconds in np.geomspace(0.2, 30, 16):
        left = np.exp(-step_s / seconds)
        lagged = lfilter([0, 1 - left], [1, -left], command)
        gain = lagged @ speed / (lagged @ lagged + 1e-12)
        if gain * lagged @ speed > explained:
            best, explained = Response(gain, seconds), gain * lagged @ speed
    return best


def prior_of(
    surge: Response, yaw: Response | None, commands: np.ndarray, speeds: np.ndarray, shafts: bool, known: KnownFigures
) -> Prior:
    """`commands` are thrust and moment or, for shafts, their shares of full thrust and of full thrust times the arm."""
    mass = surge.seconds / surge.gain
    if shafts:
        mass = 1.05 * (known.mass_kg or 10 * (known.length_m or 2.0) ** 3)
    length = known.length_m or float(np.clip((mass / 10) ** (1 / 3), 0.3, 200))
    thrust = mass * surge.gain / surge.seconds if shafts else commands[:, 0].max()
    arm = known.twin_arm_m or (length / 5 if shafts or yaw is None else np.abs(commands[:, 1]).max() / thrust)
    inertia = 0.1 * mass * length**2
    turning = inertia / 0.5 if yaw is None else (thrust * arm if shafts else 1.0) / abs(yaw.gain)
    if yaw is not None:
        inertia = float(np.clip(turning * yaw.seconds, inertia / 3, 3 * inertia))
    u, v, r = np.maximum(np.sqrt((speeds**2).mean(axis=0)), [0.2, 0.1, 0.05])
    slowing, side = mass / surge.seconds, 2 * mass / surge.seconds

    def about(guess: float, free: bool = True) -> tuple[float, ...]:
        return (guess, guess, guess / 20, guess * 20) if free else (guess,) * 4

    def from_zero(size: float, share: float, least: float = 0.0) -> tuple[float, ...]:
        return share * size, size, least * size, 50 * size

    def either_sign(size: float, most: float) -> tuple[float, ...]:
        return 0.0, size, -most, most

    rows = HullParameters(
        mass_u=about(mass, not shafts),
        mass_v=about(1.3 * mass),
        mass_r=about(inertia),
        mass_vr=either_sign(0.2 * np.sqrt(mass * inertia), 0.7 * np.sqrt(mass * inertia)),
        linear_u=from_zero(slowing, 0.8, 1e-3),
        linear_v=from_zero(side, 0.8, 1e-3),
        linear_r=from_zero(turning, 0.8, 1e-3),
        quadratic_u=from_zero(slowing / u, 0.2),
        quadratic_v=from_zero(side / v, 0.0),
        quadratic_r=from_zero(turning / r, 0.2),
        cross_flow=from_zero(side / (v * length), 0.05),
        span=about(length, free=False),
        max_thrust=about(thrust, shafts),
        arm=about(arm, shafts and known.twin_arm_m is None),
        lag_s=(0.1, 0.3, 0.01, 10.0),
        astern_efficiency=(0.7, 0.7, 0.05, 2.0) if shafts else about(1.0, free=False),
        current_x=either_sign(0.3, 5.0),
        current_y=either_sign(0.3, 5.0),
        compass_error=either_sign(0.05, 0.5),
    )
    return Prior(*np.array(rows).T)
