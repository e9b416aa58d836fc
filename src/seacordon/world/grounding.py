"""What stops a target with a hull at land or an obstacle, once it drifts or its safety filter has failed.

It is a load like any other, so the target obeys its hull even then.
"""

import jax.numpy as jnp
from jax import Array

from seacordon.world.geometry import Number, Vec, vec_sum
from seacordon.world.hull import Forces, Hull
from seacordon.world.neighbours import nearest
from seacordon.world.state import Physics, World

REBOUND = 1.5  # the most that a target is pushed in a step, as a share of its move


def can_ground(physics: Physics, world: World) -> bool:
    return len(world.obstacles.radius) > 0 or (physics.place is not None and physics.place.waters is not None)


def overrun(physics: Physics, world: World, move: Vec) -> Vec:
    """The way back to open water from where `move` would leave each target [m]."""
    end, obstacles = world.targets.position + move, world.obstacles
    back = Vec.zeros(move.shape)
    if len(obstacles.radius):
        discs = nearest(end, obstacles.position, obstacles.radius, obstacles.present).pick(obstacles)
        their_move = discs.velocity * physics.step_s
        away = end - discs.position - their_move
        depth = discs.radius + physics.target_radius - away.length()
        back += vec_sum(away.unit() * (jnp.clip(depth, 0.0, REBOUND * (move - their_move).length()) * discs.present))
    if physics.place is not None and physics.place.waters is not None:
        land = physics.place.waters.land
        distance, seaward = land.gauge(end)
        back += seaward * jnp.clip(land.grid.cell() - distance, 0.0, REBOUND * move.length())
    return back


def load_that_shifts(hull: Hull, heading: Vec, shift: Vec, seconds: Number) -> Forces:
    """F = x d / (t - T (1 - exp(-t / T))) on each body axis, with T = m / d: held for t, it adds a move of x [N]."""

    def force(metres: Array, mass: Number, damping: Number) -> Array:
        lag = mass / damping
        return metres * damping / (seconds + lag * jnp.expm1(-seconds / lag))

    own = shift.in_frame(heading)
    surge, sway = force(own.x, hull.mass_u, hull.damping_u), force(own.y, hull.mass_v, hull.damping_v)
    return Forces(surge, sway, jnp.zeros_like(surge))
