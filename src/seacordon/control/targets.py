"""How targets move. Unlike boats, they see the truth."""

import abc
from typing import Any

import equinox as eqx
import jax.numpy as jnp

from seacordon.world.geometry import Number, Vec, choose, some, vec_total
from seacordon.world.state import Physics, World


class AbstractBehaviour(eqx.Module):
    """Memory is any pytree whose arrays end in the world axis."""

    def start(self, physics: Physics, world: World) -> Any:
        return None

    @abc.abstractmethod
    def steer(self, memory: Any, physics: Physics, world: World) -> tuple[Any, Vec]:
        """Each target's velocity through the coming step, `[target, world]`, in m/s."""


class Potential(AbstractBehaviour):
    """Eq 4 of the encirclement paper: a push away from each boat within `alert_m`, up to the target's speed."""

    push_m_s: Number
    alert_m: Number
    idle_m_s: Number  # on its last heading, with no boat near

    def steer(self, memory: None, physics: Physics, world: World) -> tuple[None, Vec]:
        targets = world.targets
        away = targets.position - world.boats.position[:, None]
        distance = away.length()
        alerts = distance < self.alert_m
        push = vec_total(away * jnp.where(alerts, self.push_m_s / distance, 0.0))
        return None, choose(some(alerts), push, targets.heading * self.idle_m_s).capped(targets.speed)


class Straight(AbstractBehaviour):
    """Straight at the asset or, where there is none, on its first heading. It never gives way."""

    def steer(self, memory: None, physics: Physics, world: World) -> tuple[None, Vec]:
        return None, on_course(physics, world) * world.targets.speed


def on_course(physics: Physics, world: World) -> Vec:
    """The direction of a target that minds no boats."""
    return world.targets.heading if physics.breach_m is None else -world.targets.position.unit()
