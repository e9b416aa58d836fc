"""The interface of a target's behaviour."""

import abc
from typing import Any

import equinox as eqx

from seacordon.world.batch import tree_where
from seacordon.world.geometry import Vec
from seacordon.world.state import Physics, World


class AbstractBehaviour(eqx.Module):
    """Memory is any pytree whose arrays end in the world axis."""

    def start(self, physics: Physics, world: World) -> Any:
        return None

    @abc.abstractmethod
    def steer(self, memory: Any, physics: Physics, world: World) -> tuple[Any, Vec]:
        """Each target's velocity through the coming step, `[target, world]`, in m/s."""


def on_course(physics: Physics, world: World) -> Vec:
    """The direction of a target that minds no boats."""
    at, waters = world.targets.position, physics.place and physics.place.waters
    if waters and waters.approach is not None:
        heading, has_way = waters.approach.heading(at, at)
        return tree_where(has_way, heading, -at.unit())
    return world.targets.heading if physics.breach_m is None else -at.unit()
