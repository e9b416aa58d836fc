"""The interface of a target's behaviour, and a mixture of any."""

import abc
from collections.abc import Sequence
from typing import Any, TypeVar

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from seacordon.world.batch import tree_where
from seacordon.world.geometry import Vec
from seacordon.world.state import Physics, World

T = TypeVar("T")


class AbstractBehaviour(eqx.Module):
    """Memory is any pytree whose arrays end in the world axis."""

    def start(self, physics: Physics, world: World) -> Any:
        return None

    @abc.abstractmethod
    def steer(self, memory: Any, physics: Physics, world: World) -> tuple[Any, Vec]:
        """Each target's velocity through the coming step, `[target, world]`, in m/s."""


class Mixed(AbstractBehaviour):
    """Each target draws one of the members for its whole episode."""

    members: tuple[AbstractBehaviour, ...]
    odds: ArrayLike

    def start(self, physics: Physics, world: World) -> list[Any]:
        return [member.start(physics, world) for member in self.members]

    def steer(self, memory: list[Any], physics: Physics, world: World) -> tuple[list[Any], Vec]:
        steered = [member.steer(own, physics, world) for member, own in zip(self.members, memory, strict=True)]
        luck = world.rng.fork("mixed").uniform((len(world.targets.speed),))
        return [own for own, _ in steered], drawn_by_odds([velocity for _, velocity in steered], self.odds, luck)


def drawn_by_odds(choices: Sequence[T], odds: ArrayLike, luck: Array) -> T:
    """Element by element, the choice into whose share of the odds `luck`, from 0 to 1, falls."""
    chosen, passed = choices[0], jnp.cumsum(odds) / jnp.sum(odds)
    for number, choice in enumerate(choices[1:]):
        chosen = tree_where(luck >= passed[number], choice, chosen)
    return chosen


def on_course(physics: Physics, world: World) -> Vec:
    """The direction of a target that minds no boats."""
    at, waters = world.targets.position, physics.place and physics.place.waters
    if waters and waters.approach is not None:
        heading, has_way = waters.approach.heading(at, at)
        return tree_where(has_way, heading, -at.unit())
    return world.targets.heading if physics.breach_m is None else -at.unit()
