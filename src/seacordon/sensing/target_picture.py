"""The picture that each target has: the truth, in the form that a boat's has."""

from dataclasses import replace

import jax
import jax.numpy as jnp

from seacordon.sensing.picture import Picture, Setup, Tracks
from seacordon.sensing.senses import setup_of
from seacordon.world.batch import row_index
from seacordon.world.geometry import Vec
from seacordon.world.hull import Motion
from seacordon.world.neighbours import nearest
from seacordon.world.state import Physics, World

WATCHED = 12  # the nearest that a target minds, in a large fleet


def target_picture(physics: Physics, world: World, *, with_boats: bool = True) -> Picture:
    """Its `target` is the asset, and its `mates` are those of its hazards that are other targets.

    Its own disc is a boat's, and the rest of its length is added to every hazard. A point's hull is a boat's.
    """
    targets, boats = world.targets, len(world.boats.u)
    first, zero = 0 if with_boats else boats, jnp.zeros_like(targets.speed)
    bodies = jax.tree.map(lambda column: column[first:], world.bodies(physics))
    near = nearest(targets.position, bodies.position, bodies.radius, bodies.present, WATCHED)
    seen, row = near.pick(bodies), near.ids() + first
    known = seen.present & (row >= first) & (row != boats + row_index(len(zero)))
    hazards = Tracks(seen.position, seen.velocity, seen.radius + physics.half_length(), known, 0 * seen.radius)
    own, wind, current = _own_state(physics, world)
    origin = Vec(zero, zero)
    return Picture(
        setup=target_setup(physics),
        time=world.time(physics) + zero,
        own=own,
        wind=wind,
        current=current,
        target=Tracks(origin, origin, zero, jnp.full(zero.shape, physics.breach_m is not None), zero),
        target_ringed=targets.ringed(),
        ring_held_s=targets.ring_steps * physics.step_s,
        mates=replace(hazards, known=known & (row >= boats) & (row < boats + len(zero))),
        hazards=hazards,
        hazard_is_boat=known & (row < boats),
    )


def target_setup(physics: Physics) -> Setup:
    return replace(setup_of(physics), hull=physics.target_hull or physics.hull)


def _own_state(physics: Physics, world: World) -> tuple[Motion, Vec, Vec]:
    """With the wind and the current, which a point does not feel."""
    targets, zero = world.targets, jnp.zeros_like(world.targets.speed)
    if targets.motion is None:
        motion = Motion(targets.position, targets.heading, targets.velocity.length(), zero, zero)
        return motion, Vec(zero, zero), Vec(zero, zero)
    around = world.target_surroundings(physics)
    return targets.motion, around.wind, around.current
