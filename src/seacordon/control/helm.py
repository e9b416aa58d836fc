"""The stages between guidance and the hull: safety filter, drift compensation, autopilot."""

import abc

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.autopilot import Autopilot, Trim
from seacordon.control.guidance import Command
from seacordon.control.safety import SafetyFilter, implied_velocity
from seacordon.sensing.picture import Picture
from seacordon.world.geometry import Vec, choose
from seacordon.world.hull import Inputs


class AbstractCompensator(eqx.Module):
    @abc.abstractmethod
    def __call__(self, picture: Picture, command: Command, autopilot: Autopilot) -> Command:
        """A command of the same kind that allows for wind and current."""


class AbstractRule(eqx.Module):
    @abc.abstractmethod
    def __call__(self, picture: Picture, wanted: Vec) -> tuple[Vec, Array]:
        """The velocity to sail, and where it overrules guidance. The safety filter still has the last word."""


class Helm(eqx.Module):
    safety: SafetyFilter | None = None
    compensator: AbstractCompensator | None = None
    autopilot: Autopilot = eqx.field(default_factory=Autopilot)
    rules: tuple[AbstractRule, ...] = ()

    def __call__(self, trim: Trim, picture: Picture, command: Command) -> tuple[Trim, Inputs, Array]:
        """The new memory, the hull's inputs, and where the safety filter stepped in."""
        hull, step_s = picture.setup.hull, picture.setup.step_s

        def carry_out(command: Command) -> Inputs:
            if self.compensator is not None:
                command = self.compensator(picture, command, self.autopilot)
            if isinstance(command, Inputs):
                return hull.limit(command)
            return self.autopilot.steer(trim, hull, step_s, picture.own, command.capped(hull.cruise_speed))

        def checked(wanted: Vec) -> tuple[Vec, Array, Array]:
            overruled = filtered = jnp.zeros_like(picture.own.u, bool)
            for rule in self.rules:
                wanted, changed = rule(picture, wanted)
                overruled |= changed
            if self.safety is not None:
                wanted, filtered = self.safety(picture, wanted)
            return wanted, overruled | filtered, filtered

        if self.safety is None and not self.rules:
            inputs, filtered = carry_out(command), jnp.zeros_like(picture.own.u, bool)
        elif isinstance(command, Vec):
            safe, _, filtered = checked(command.capped(hull.cruise_speed))
            inputs = carry_out(safe)
        else:
            inputs = carry_out(command)
            safe, overruled, filtered = checked(implied_velocity(picture, inputs, 2 * step_s))
            inputs = choose(overruled, carry_out(safe), inputs)
        return self.autopilot.remember(hull, step_s, picture.own, inputs), inputs, filtered
