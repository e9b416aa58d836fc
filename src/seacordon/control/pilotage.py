"""Finding the way at a place: boats round headlands, and targets along the shore or a recorded track."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from seacordon.control.helm import AbstractRule
from seacordon.control.targets import AbstractBehaviour
from seacordon.sensing.picture import Picture
from seacordon.world.geometry import Vec, choose
from seacordon.world.raster import Outline, Routes
from seacordon.world.state import Physics, World

BERTH_RADII = 5.0  # a straight way must clear the shore by this many of the boat's own radii
EDGE_RINGS = 3.0  # targets stay this many ring radii inside the edge of the charted square


class Pilotage(AbstractRule):
    """While land lies between a boat and its target, the boat follows the shortest way by water."""

    barred: Outline
    passages: Routes

    def __call__(self, picture: Picture, wanted: Vec) -> tuple[Vec, Array]:
        own, target, setup = picture.own.position, picture.target, picture.setup
        heading, has_way = self.passages.heading(own, target.position)
        routed = target.known & has_way & self.barred.blocks(own, target.position, BERTH_RADII * setup.radius)
        return choose(routed, heading * setup.hull.cruise_speed, wanted), routed


class Afloat(AbstractBehaviour):
    """Any behaviour, except that a target slides along the shore, or stops, where it would have run aground."""

    inner: AbstractBehaviour

    def start(self, physics: Physics, world: World) -> Any:
        return self.inner.start(physics, world)

    def steer(self, memory: Any, physics: Physics, world: World) -> tuple[Any, Vec]:
        assert physics.place is not None and physics.place.waters is not None
        land, at, step_s = physics.place.waters.land, world.targets.position, physics.step_s
        memory, velocity = self.inner.steer(memory, physics, world)
        distance, seaward = land.gauge(at)
        spare = jnp.maximum(distance - 2 * land.grid.cell() - velocity.length() * step_s / 2, 0.0)
        velocity += seaward * jnp.maximum(-velocity.dot(seaward) - spare / step_s, 0.0)
        edge = land.grid.reach - EDGE_RINGS * physics.goal.radius
        velocity = Vec(
            *(jnp.where((jnp.abs(p) > edge) & (p * v > 0), 0.0, v) for p, v in ((at.x, velocity.x), (at.y, velocity.y)))
        )
        return memory, velocity * (land.along(at, at + velocity * step_s) > 0)


class Recorded(AbstractBehaviour):
    """Each target sails its recorded track whatever the boats do, and lies still after its last fix."""

    def steer(self, memory: None, physics: Physics, world: World) -> tuple[None, Vec]:
        place = physics.place
        assert place is not None and place.vessels is not None
        later, _ = place.recorded(place.vessels, world.stream, world.time(physics) + physics.step_s)
        return None, (later - world.targets.position) / physics.step_s
