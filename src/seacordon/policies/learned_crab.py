"""Allowing for wind and current by a learned choice of heading: section 3 of the interception paper."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.control.autopilot import Autopilot
from seacordon.control.compensation import drift, leeway, turned
from seacordon.control.guidance import Command
from seacordon.control.pipeline import AbstractCompensator
from seacordon.policies.networks import MLP
from seacordon.sensing.picture import Picture
from seacordon.storage.tensors import stored_as
from seacordon.world.batch import once
from seacordon.world.geometry import Vec
from seacordon.world.hull import Hull

STEP = math.radians(9)
STEPS_EACH_WAY = 10
CHOICES = 2 * STEPS_EACH_WAY + 1
CONDITIONS = 4
SLOWEST = 0.25  # of the cruise speed; below it a turn does little against the drift


def angle_of(choice: Array) -> Array:
    """The correction, anticlockwise [rad]."""
    return (choice - STEPS_EACH_WAY) * STEP


def corrected(wanted: Vec, choice: Array) -> Vec:
    return wanted.from_frame(Vec.at_angle(angle_of(choice)))


def conditions(hull: Hull, autopilot: Autopilot, wind: Vec, current: Vec, wanted: Vec) -> Array:
    """Eq 20-21, `[..., 4]`: the current and the wind's drift along and across the course, as shares of the speed.

    In these units one network serves every course, speed and hull.
    """
    course, speed = wanted.unit(), jnp.clip(wanted.length(), SLOWEST * hull.cruise_speed, hull.cruise_speed)
    water, air = current.in_frame(course), leeway(hull, wind, current, wanted, autopilot)
    return jnp.moveaxis(once(jnp.stack([water.x, water.y, air.x, air.y]) * (4 / speed)), 0, -1)


def best_choice(hull: Hull, autopilot: Autopilot, wind: Vec, current: Vec, wanted: Vec) -> Array:
    """The correction whose steady course over ground is nearest to the wanted one: the most that a DQN could do."""

    def course_error(choice: Array) -> Array:
        asked = corrected(wanted.capped(hull.cruise_speed), choice)
        made_good = asked + drift(hull, wind, current, asked, autopilot)
        return jnp.abs(made_good.in_frame(wanted).angle())

    return jnp.argmin(jax.vmap(course_error)(jnp.arange(CHOICES)), axis=0)


class LearnedCrab(AbstractCompensator):
    """Turns the command by one of 21 angles, 9 degrees apart: the one that a network rates highest."""

    network: MLP = eqx.field(metadata=stored_as("network"))

    def choice(self, hull: Hull, autopilot: Autopilot, wind: Vec, current: Vec, wanted: Vec) -> Array:
        return jnp.argmax(self.network(conditions(hull, autopilot, wind, current, wanted)), axis=-1)

    def __call__(self, picture: Picture, command: Command, autopilot: Autopilot) -> Command:
        hull = picture.setup.hull
        wanted = command if isinstance(command, Vec) else picture.own.heading * hull.cruise_speed
        choice = self.choice(hull, autopilot, picture.wind, picture.current, wanted)
        if isinstance(command, Vec):
            return corrected(command, choice)
        return turned(picture, command, angle_of(choice), autopilot)
