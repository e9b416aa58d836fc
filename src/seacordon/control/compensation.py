"""Allowing for wind and current by calculation."""

import jax.numpy as jnp
from jax import Array

from seacordon.control.autopilot import Autopilot
from seacordon.control.guidance import Command
from seacordon.control.pipeline import AbstractCompensator
from seacordon.sensing.picture import Picture
from seacordon.world.batch import once
from seacordon.world.geometry import Vec, speed_along, wrap
from seacordon.world.hull import Hull, Inputs


def leeway(hull: Hull, wind: Vec, current: Vec, asked: Vec, autopilot: Autopilot) -> Vec:
    """The velocity that the wind adds to what the autopilot is `asked` for, ahead and to port [m/s]."""
    speed = jnp.minimum(asked.length(), hull.cruise_speed)
    load = hull.wind_load(wind, current, asked.unit(), Vec(speed, jnp.zeros_like(speed)))
    gain = autopilot.surge_gain(hull)
    sideways = hull.damping_v + autopilot.slides(hull) ** 2 * gain  # a sliding hull holds its course by thrust
    return Vec(load.surge / gain, load.sway / sideways)


def drift(hull: Hull, wind: Vec, current: Vec, asked: Vec, autopilot: Autopilot) -> Vec:
    """The velocity that current and wind add to what the autopilot is `asked` for [m/s]."""
    return current + leeway(hull, wind, current, asked, autopilot).from_frame(asked.unit())


def turned(picture: Picture, inputs: Inputs, angle: Array, autopilot: Autopilot) -> Inputs:
    """Direct inputs, plus the moment with which the autopilot would answer a heading error of `angle` [rad]."""
    gain = picture.setup.hull.damping_r * autopilot.turn_gain / picture.setup.step_s
    return Inputs(inputs.thrust, inputs.moment + gain * angle)


def through_water(picture: Picture, wanted: Vec, autopilot: Autopilot) -> Vec:
    """What to ask of the autopilot to make good `wanted`, or its course at least: Eq 22 of the interception paper."""
    course, asked = wanted.unit(), wanted
    for _ in range(3):  # leeway depends on the heading
        carried = drift(picture.setup.hull, picture.wind, picture.current, asked, autopilot)
        speed = jnp.minimum(wanted.length(), speed_along(course, -carried, picture.setup.hull.cruise_speed))
        asked = once(course * speed - carried)
    return asked


class CrabAngle(AbstractCompensator):
    """Heads up into the drift. Direct inputs get the moment that would turn the bow by the same angle."""

    def __call__(self, picture: Picture, command: Command, autopilot: Autopilot) -> Command:
        if isinstance(command, Vec):
            return through_water(picture, command, autopilot)
        hull, heading = picture.setup.hull, picture.own.heading
        angle = wrap(through_water(picture, heading * hull.cruise_speed, autopilot).in_frame(heading).angle())
        return turned(picture, command, angle, autopilot)
