"""Small worlds set up by hand."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from seacordon.assembly.build import build
from seacordon.episodes.simulator import sim_reset
from seacordon.scenario.load import load
from seacordon.world.geometry import Vec
from seacordon.world.hull import Motion
from seacordon.world.neighbours import Teams
from seacordon.world.rng import Rng

_begin = jax.jit(sim_reset)


def column(values):
    return jnp.asarray(values, jnp.float32).reshape(-1, 1)


def points(pairs):
    pairs = np.asarray(pairs, np.float32).reshape(-1, 2)
    return Vec(column(pairs[:, 0]), column(pairs[:, 1]))


def on_circle(centre, radius, degrees):
    angles = np.radians(degrees)
    return np.asarray(centre) + np.reshape(radius, (-1, 1)) * np.stack([np.cos(angles), np.sin(angles)], -1)


def staged(boats, targets, teams=(0, 0, 0, 1, 1, 1), *, heading=0.0, u=0.0, overrides=None):
    """One world of two targets and, by default, six boats, with no disturbance."""
    task = build(load("encircle-6v2", {"disturbance": False, **(overrides or {})}).settings)
    sim = _begin(task, Rng.of_episodes(0, np.zeros(1), "evaluation"))
    zero = jnp.zeros((len(teams), 1))
    motion = Motion(points(boats), Vec.at_angle(column(heading) + zero), column(u) + zero, zero, zero)
    world = replace(sim.world, boats=motion, targets=replace(sim.world.targets, position=points(targets)))
    return task, replace(sim, world=world, teams=Teams.of(jnp.asarray(teams).reshape(-1, 1), len(teams)))
