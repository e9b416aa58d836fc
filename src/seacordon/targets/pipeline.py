"""From a behaviour's velocity to a target's command. A target with a hull goes through the boats' own stages."""

from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp

from seacordon.control.autopilot import LoadObserver
from seacordon.control.pipeline import Pipeline
from seacordon.sensing.charted_hazards import hulls, shores, with_hazards
from seacordon.sensing.picture import Picture
from seacordon.sensing.target_picture import target_picture
from seacordon.targets.avoidance import AbstractAvoidance
from seacordon.world.geometry import Vec
from seacordon.world.state import Physics, World
from seacordon.world.step import TargetCommand


class TargetPipeline(eqx.Module):
    avoidance: tuple[AbstractAvoidance, ...]
    helm: Pipeline | None  # None for points

    def start(self, world: World) -> LoadObserver | None:
        return None if self.helm is None else self.helm.autopilot.start(world.targets.speed.shape)

    def __call__(
        self, observer: LoadObserver | None, physics: Physics, world: World, wanted: Vec
    ) -> tuple[LoadObserver | None, TargetCommand]:
        for avoid in self.avoidance:
            wanted = avoid(physics, world, wanted)
        if self.helm is None or observer is None:
            return None, TargetCommand(wanted)
        observer, inputs, _ = self.helm.inputs(observer, _helms_picture(physics, world, wanted), wanted)
        return observer, TargetCommand(wanted, inputs)


def _helms_picture(physics: Physics, world: World, wanted: Vec) -> Picture:
    """Moving with the water, since a target's speed is through the water."""
    picture = target_picture(physics, world)
    hull, current = picture.setup.hull, picture.current
    # Not even the safety filter may ask for more than its speed, or that of its burst.
    fastest = jnp.minimum(hull.cruise_speed, jnp.maximum(world.targets.speed, wanted.length()))
    if physics.place is not None and physics.place.waters is not None:
        picture = with_hazards(picture, [shores(physics.place.waters.land, world.targets.position)])
    if world.ships is not None:
        picture = with_hazards(picture, [hulls(world.ships, world.targets.position, physics.step_s)])
    return replace(
        picture,
        setup=replace(picture.setup, hull=replace(hull, cruise_speed=fastest)),
        wind=picture.wind - current,
        current=Vec.zeros(current.shape),
        hazards=replace(picture.hazards, velocity=picture.hazards.velocity - current),
        hazard_is_boat=jnp.zeros_like(picture.hazard_is_boat),  # so it goes round the boats, as round anything else
    )
