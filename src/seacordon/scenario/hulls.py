"""The built-in hulls, a fleet of any hulls, and what a control step allows of each."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np
from pydantic import BeforeValidator

from seacordon.errors import InputError, unknown
from seacordon.scenario.fields import listed, validated
from seacordon.scenario.hull_settings import Coefficients, Particulars
from seacordon.world.hull import Hull
from seacordon.world.hull_parts import Hydrodynamics, Propellers

HULLS: dict[str, dict[str, Any]] = {
    # The encirclement paper's, section 4. Neither paper gives a size.
    "skiff": {
        "length_m": 1.6,
        "beam_m": 0.6,
        "windage_m2": 0.3,
        "cruise_speed_m_s": 5,
        "mass": {"surge_kg": 19, "sway_kg": 35.2, "yaw_kg_m2": 4.2},
        "damping": {"surge": 4, "sway": 1, "yaw": 10},
        "drive": {"max_thrust_n": 100, "max_moment_n_m": 25},
    },
    # The interception paper gives only the top speed, the windage and the leeway, which this hull matches.
    "patrol": {
        "length_m": 3,
        "beam_m": 1.2,
        "windage_m2": 1.5,
        "mass": {"surge_kg": 80, "sway_kg": 100, "yaw_kg_m2": 40},
        "damping": {"surge": 100, "sway": 200, "yaw": 200},
        "drive": {"max_thrust_n": 300, "max_moment_n_m": 80},
    },
    # Maritime Robotics' Otter as in Fossen's PythonVehicleSimulator, in three degrees of freedom. That has no windage.
    "otter": {
        "length_m": 2,
        "beam_m": 1.08,
        "windage_m2": 0.4,
        "mass": {"surge_kg": 85.5, "sway_kg": 162.5, "yaw_kg_m2": 42.6515, "sway_yaw_kg_m": 12.25},
        "damping": {"surge": 77.5544, "sway": 162.5, "yaw": 42.6515},
        "quadratic": {"yaw": 426.515},
        "cross_flow": {"drag": 100.516, "span_m": 2.1},
        "drive": {
            "max_thrust_n": 239.364,
            "max_astern_n": 133.417,
            "twin_arm_m": 0.395,
            "lag_s": 0.1,
            "astern_efficiency": 0.58168,
        },
    },
    # Blue Robotics' BlueBoat: a fit to eight real runs, rounded. docs/models/hull.md says what is uncertain.
    "blueboat": {
        "length_m": 1.2,
        "beam_m": 0.93,
        "windage_m2": 0.2,
        "mass": {"surge_kg": 21, "sway_kg": 21, "yaw_kg_m2": 15},
        "damping": {"sway": 50, "yaw": 14},
        "quadratic": {"surge": 8.7, "sway": 42},
        "drive": {"max_thrust_n": 80, "max_astern_n": 44, "twin_arm_m": 0.14, "astern_efficiency": 0.55},
    },
    # Round figures for a rigid inflatable of 30 knots, not those of any one boat.
    "rib": {"length_m": 7, "beam_m": 2.6, "mass_kg": 1800, "top_speed_m_s": 15.43, "turn_rate_deg_s": 25},
}
TRUE_WIND_HULL = "patrol"  # it keeps the interception paper's wind load, so that the paper's figures can be compared
MOST_SUBSTEPS = 100
FASTEST_DIVERGENCE = 1.25  # e-foldings of a heading error in one control step that the autopilot can still catch
WOBBLE = 0.1  # the yaw rate at which quadratic damping is counted on to steady the heading, rad/s
SLOWEST_STEERABLE = 0.25  # as a share of the cruise speed

OneHull = str | Coefficients | Particulars


def _one(value: Any) -> OneHull:
    if isinstance(value, Coefficients | Particulars):
        return value
    if isinstance(value, Mapping):
        by_four_figures = value.keys() & {"mass_kg", "top_speed_m_s", "turn_rate_deg_s"}
        full = value.keys() & {"mass", "drive", "damping"} and not by_four_figures
        return validated(Coefficients, value) if full else validated(Particulars, value)
    if not isinstance(value, str):
        raise ValueError("should be a hull's name, a .toml file, a table of its figures, or a list of these")
    if value.strip().lower() not in HULLS:
        raise ValueError(f"{unknown('hull', value, HULLS)} Or name a .toml file.")
    return value.strip().lower()


def _some(value: Any) -> OneHull | list[OneHull]:
    return [_one(item) for item in value] if isinstance(value, list | tuple) and value else _one(value)


Hulls = Annotated[OneHull | list[OneHull], BeforeValidator(_some)]


def with_files_read(value: Any, folder: Path, read: Callable[[Path], dict[str, Any]]) -> Any:
    """A setting of hulls, with the figures in place of each file's name."""
    if isinstance(value, list | tuple):
        return [with_files_read(item, folder, read) for item in value]
    if not isinstance(value, Path) and not (isinstance(value, str) and value.strip().lower().endswith(".toml")):
        return value
    path = folder / str(value).strip()
    figures = read(path)
    try:
        return _one(figures)
    except InputError as error:
        raise InputError(f"{path} is not a usable hull:\n{error}") from None


def coefficients_of(hull: OneHull) -> Coefficients:
    described = _built_in(hull) if isinstance(hull, str) else hull
    return described.coefficients()


@functools.cache
def _built_in(name: str) -> Any:
    return _one(HULLS[name])


def step_problems(hulls: OneHull | list[OneHull], step_s: float, key: str = "boats.hull") -> Iterator[str]:
    """Why a hull cannot be integrated or steered at this control step."""
    for hull in listed(hulls):
        c, name = coefficients_of(hull), f"the {hull} hull" if isinstance(hull, str) else key
        if substeps_for(c, step_s) > MOST_SUBSTEPS:
            yield (
                f"{name} cannot be integrated at step_s = {step_s:g}: its quickest motion takes "
                f"{1 / _quickest_rate(c):.2g} s, which needs over {MOST_SUBSTEPS} substeps. "
                "Shorten the step, or check its damping against its mass"
            )
        if (steerable := _steerable_speed(c, step_s)) < SLOWEST_STEERABLE * _cruise_speed(c):
            yield (
                f"{name} cannot be steered at step_s = {step_s:g}: above {steerable:.2g} m/s it swings off course "
                f"faster than the autopilot can answer, and it cruises at {_cruise_speed(c):.2g} m/s. Shorten the step"
            )


def fleet_at(hulls: OneHull | list[OneHull], vessels: int, step_s: float) -> tuple[Hull, int]:
    """A fleet's hull and its RK4 substeps. Unlike hulls are taken in turn, and each number becomes a column."""
    kinds = [coefficients_of(hull) for hull in listed(hulls)]
    nonlinear, driven = any(map(_is_nonlinear, kinds)), any(map(_has_propellers, kinds))
    built = [hull_at(c, step_s, nonlinear=nonlinear, driven=driven) for c in kinds]
    built = [
        replace(one, apparent_wind=float(hull != TRUE_WIND_HULL))
        for one, hull in zip(built, listed(hulls), strict=True)
    ]
    substeps = max(substeps_for(c, step_s) for c in kinds)
    if len(set(listed(hulls))) == 1:
        return built[0], substeps
    return jax.tree.map(lambda *each: np.resize(np.array(each, np.float32), (vessels, 1)), *built), substeps


def hull_at(c: Coefficients, step_s: float, *, nonlinear: bool = False, driven: bool = False) -> Hull:
    """The hull, its cruise speed and agility lowered to suit the step, with the parts it needs or is asked for."""
    mass, linear, quadratic, drive = c.mass, c.damping, c.quadratic, c.drive
    water = Hydrodynamics(
        mass.sway_yaw_kg_m,
        *(linear.surge, linear.sway, linear.yaw),
        *(quadratic.surge, quadratic.sway, quadratic.yaw),
        c.cross_flow.drag,
        c.span(),
    )
    twin = float(drive.twin_arm_m is not None)
    arm = drive.twin_arm_m or drive.max_moment() / drive.max_thrust_n
    propellers = Propellers(drive.max_astern_n, drive.astern_efficiency, arm, drive.lag_s, twin)
    hull = Hull(
        mass_u=mass.surge_kg,
        mass_v=mass.sway_kg,
        mass_r=mass.yaw_kg_m2,
        damping_u=linear.surge + quadratic.surge * c.top_speed(),
        damping_v=_sway_damping(c),
        damping_r=linear.yaw + c.quadratic_yaw() * c.turn_rate(),
        max_thrust=drive.max_thrust_n,
        max_moment=drive.max_moment(),
        cruise_speed=min(_cruise_speed(c), _steerable_speed(c, step_s)),
        windage=c.windage(),
        length=c.length_m,
        beam=c.beam(),
        water=water if nonlinear or _is_nonlinear(c) else None,
        propellers=propellers if driven or _has_propellers(c) else None,
    )
    return replace(hull, agility=_agility(c, float(hull.damping_u) / mass.surge_kg, step_s))


def substeps_for(c: Coefficients, step_s: float) -> int:
    return math.ceil(step_s * _quickest_rate(c) - 1e-6)


def _is_nonlinear(c: Coefficients) -> bool:
    return any((c.mass.sway_yaw_kg_m, c.quadratic.surge, c.quadratic_sway(), c.quadratic_yaw()))


def _has_propellers(c: Coefficients) -> bool:
    return any((c.drive.max_astern_n, c.drive.twin_arm_m, c.drive.lag_s))


def _cruise_speed(c: Coefficients) -> float:
    return c.cruise_speed_m_s or c.top_speed()


def _sway_damping(c: Coefficients) -> float:
    """At a slip of 3° at the top speed."""
    return c.damping.sway + c.quadratic_sway() * 0.05 * c.top_speed()


def _quickest_rate(c: Coefficients) -> float:
    """One over the longest substep [1/s]: the steepest damping, the turn, or the swing that the Munk moment gives."""
    mass, speed, turn = c.mass, c.top_speed(), c.turn_rate()
    uncoupled = 1 - mass.sway_yaw_kg_m**2 / (mass.sway_kg * mass.yaw_kg_m2)
    munk = mass.surge_kg * abs(mass.sway_kg - mass.surge_kg) / (mass.sway_kg * mass.yaw_kg_m2)
    return max(
        (c.damping.surge + 2 * c.quadratic.surge * speed) / mass.surge_kg,
        (c.damping.sway + c.quadratic_sway() * speed) / (mass.sway_kg * uncoupled),
        (c.damping.yaw + 2 * c.quadratic_yaw() * turn) / (mass.yaw_kg_m2 * uncoupled),
        speed * math.sqrt(munk / uncoupled) / 2,
        2 * turn,
    )


def _steerable_speed(c: Coefficients, step_s: float) -> float:
    """The speed at which the sway-yaw pole of straight sailing reaches what the autopilot can catch."""
    mass, pole = c.mass, FASTEST_DIVERGENCE / (step_s + c.drive.lag_s / 2)
    yaw_damping = c.damping.yaw + c.quadratic_yaw() * WOBBLE
    stiffness = (mass.sway_kg * pole + _sway_damping(c)) * (mass.yaw_kg_m2 * pole + yaw_damping)
    return math.sqrt(stiffness / (mass.surge_kg * max(mass.sway_kg - mass.surge_kg, 1e-9)))


def _agility(c: Coefficients, surge_rate: float, step_s: float) -> float:
    """How quickly speed errors can be removed [1/s]: by drag or by turning round, and without ringing at this step."""
    left = math.exp(-surge_rate * (step_s + c.drive.lag_s))
    return min(max(surge_rate, c.turn_rate()), surge_rate * (left + 0.6) / (1 - left))
