"""The stages between guidance and the hull: supervisors, safety filter, drift compensation, autopilot."""

import abc

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.autopilot import Autopilot, LoadObserver
from seacordon.control.guidance import Command
from seacordon.control.orders import order_for, steady_velocity
from seacordon.control.safety import SafetyFilter, implied_velocity
from seacordon.sensing.picture import Picture
from seacordon.world.batch import tree_where
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.outside_autopilot import Order


def attainable(picture: Picture, wanted: Vec) -> Vec:
    """A velocity over ground, cut to the cruise speed, as in the papers.

    To enclose, a boat may add what a following wind and current give it, since a target with a hull has that too.
    """
    hull, course = picture.setup.hull, wanted.unit()
    if picture.setup.goal.gaps != "enclose":
        return wanted.capped(hull.cruise_speed)
    zero = jnp.zeros_like(course.x)
    load = hull.wind_load(picture.wind, picture.current, course, Vec(hull.cruise_speed + zero, zero))
    return wanted.capped(
        hull.cruise_speed + jnp.maximum(picture.current.dot(course) + load.surge / hull.damping_u, 0.0)
    )


class AbstractCompensator(eqx.Module):
    @abc.abstractmethod
    def __call__(self, picture: Picture, command: Command, autopilot: Autopilot) -> Command:
        """A command of the same kind that allows for wind and current."""


class AbstractSupervisor(eqx.Module):
    @abc.abstractmethod
    def __call__(self, picture: Picture, wanted: Vec) -> tuple[Vec, Array]:
        """The velocity to sail, and where it overrules guidance. The safety filter still has the last word."""


class Pipeline(eqx.Module):
    safety: SafetyFilter | None = None
    compensator: AbstractCompensator | None = None
    autopilot: Autopilot = eqx.field(default_factory=Autopilot)
    supervisors: tuple[AbstractSupervisor, ...] = ()
    outside: bool = eqx.field(static=True, default=False)  # whether an outside autopilot takes the place of ours

    def __call__(
        self, observer: LoadObserver, picture: Picture, command: Command
    ) -> tuple[LoadObserver, Inputs | Order, Array]:
        """The new memory, what the boat is given, and where the safety filter stepped in."""
        return (observer, *self.order(picture, command)) if self.outside else self.inputs(observer, picture, command)

    def order(self, picture: Picture, command: Command) -> tuple[Order, Array]:
        wanted = command if isinstance(command, Vec) else steady_velocity(picture, picture.setup.hull.limit(command))
        safe, _, filtered = self.safe_velocity(picture, attainable(picture, wanted))
        return order_for(picture, safe, self.autopilot.aim), filtered

    def inputs(self, observer: LoadObserver, picture: Picture, command: Command) -> tuple[LoadObserver, Inputs, Array]:
        hull, step_s = picture.setup.hull, picture.setup.step_s
        if self.safety is None and not self.supervisors:
            inputs, filtered = self.actuate(observer, picture, command), jnp.zeros_like(picture.own.u, bool)
        elif isinstance(command, Vec):
            safe, _, filtered = self.safe_velocity(picture, attainable(picture, command))
            inputs = self.actuate(observer, picture, safe)
        else:
            inputs = self.actuate(observer, picture, command)
            safe, changed, filtered = self.safe_velocity(picture, implied_velocity(picture, inputs, 2 * step_s))
            inputs = tree_where(changed, self.actuate(observer, picture, safe), inputs)
        return self.autopilot.remember(hull, step_s, picture.own, inputs), inputs, filtered

    def safe_velocity(self, picture: Picture, wanted: Vec) -> tuple[Vec, Array, Array]:
        """The velocity over ground to sail, where it is not the wanted one, and where the filter changed it."""
        overruled = filtered = jnp.zeros_like(picture.own.u, bool)
        for supervisor in self.supervisors:
            wanted, changed = supervisor(picture, wanted)
            overruled |= changed
        if self.safety is not None:
            wanted, filtered = self.safety(picture, wanted)
        return wanted, overruled | filtered, filtered

    def actuate(self, observer: LoadObserver, picture: Picture, command: Command) -> Inputs:
        """The thrust and moment that carry out a command."""
        hull = picture.setup.hull
        if self.compensator is not None:
            command = self.compensator(picture, command, self.autopilot)
        if isinstance(command, Inputs):
            return hull.limit(command)
        return self.autopilot.steer(
            observer, hull, picture.setup.step_s, picture.own, command.capped(hull.cruise_speed)
        )
