"""From a behaviour's velocity to a target's command. A target with a hull goes through the boats' own stages."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp

from seacordon.control.autopilot import LoadObserver
from seacordon.control.pipeline import Pipeline
from seacordon.sensing.charted_hazards import shores, with_hazards
from seacordon.sensing.picture import Picture, Setup, Tracks
from seacordon.targets.avoidance import AbstractAvoidance
from seacordon.targets.observation import WATCHED
from seacordon.world.batch import row_index
from seacordon.world.geometry import Vec
from seacordon.world.neighbours import nearest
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
        observer, inputs, _ = self.helm(observer, _picture(physics, world, wanted), wanted)
        return observer, TargetCommand(wanted, inputs)


def _picture(physics: Physics, world: World, wanted: Vec) -> Picture:
    """The truth as each target sees it, moving with the water, since its speed is through the water."""
    targets, hull, bodies = world.targets, physics.target_hull, world.bodies(physics)
    assert hull is not None and targets.motion is not None
    near = nearest(targets.position, bodies.position, bodies.radius, bodies.present, WATCHED)
    seen, own_row = near.pick(bodies), len(world.boats.u) + row_index(len(targets.speed))
    known = seen.present & (near.ids() >= 0) & (near.ids() != own_row)
    zero, around = jnp.zeros_like(targets.speed), world.target_surroundings(physics)
    still = Vec(zero, zero)
    nobody = Tracks(targets.position, still, zero, zero > 0, zero)
    # Not even the safety filter may ask for more than its speed, or that of its burst.
    fastest = jnp.minimum(hull.cruise_speed, jnp.maximum(targets.speed, wanted.length()))
    picture = Picture(
        setup=Setup(replace(hull, cruise_speed=fastest), physics.goal, physics.step_s, physics.boat_radius),
        time=world.time(physics) + zero,
        own=targets.motion,
        wind=around.wind - around.current,
        current=still,
        target=nobody,
        target_ringed=targets.ringed(),
        ring_held_s=targets.ring_steps * physics.step_s,
        mates=jax.tree.map(lambda array: array[None], nobody),
        hazards=Tracks(seen.position, seen.velocity, seen.radius + physics.half_length(), known, 0 * seen.radius),
        hazard_is_boat=jnp.zeros_like(known),  # so it goes round the boats, as it would round anything else
    )
    if physics.place is not None and physics.place.waters is not None:
        picture = with_hazards(picture, [shores(physics.place.waters.land, targets.position)])
    return replace(picture, hazards=replace(picture.hazards, velocity=picture.hazards.velocity - around.current))
