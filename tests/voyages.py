"""Targets sailing among boats that do nothing, which compiles far sooner than a whole episode."""

from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
from staging import points

from seacordon.assembly.build import build
from seacordon.scenario.load import load
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.neighbours import Teams
from seacordon.world.rng import Rng
from seacordon.world.step import step

STEPS, WORLDS = 200, 256
OUT_OF_SIGHT = [(9000, 9000), (9100, 9000), (9200, 9000)]
ASTERN = [(-40, 0), *OUT_OF_SIGHT[:2]]

_start = jax.jit(lambda layout, physics: layout.start(physics, Rng.of_episodes(0, np.arange(WORLDS), "evaluation")))


@jax.jit
def _sail(physics, behaviour, pipeline, world, places, shadowing, cut_s):
    zero, never = jnp.zeros_like(world.boats.u), world.targets.ringed_at
    teams = Teams.of(jnp.full(zero.shape, -1), 3)

    def one_step(carry, _):
        memory, observer, world = carry
        boats = replace(world.boats, position=places + world.targets.position[:1] * shadowing + Vec(zero, zero))
        targets = replace(world.targets, ringed_at=jnp.where(world.time(physics) < cut_s, never, cut_s))
        world = replace(world, boats=boats, targets=targets)
        memory, wanted = behaviour.steer(memory, physics, world)
        observer, command = pipeline(observer, physics, world, wanted)
        after, events = step(physics, world, Inputs(zero, zero), teams, command)
        row = {"position": targets.position, "wanted": wanted, "clearance": events.clearances.targets}
        row |= {"obstacles": world.obstacles.position, "radii": world.obstacles.radius}
        if (motion := targets.motion) is not None:
            inputs, around = events.target_forcing.inputs, events.target_forcing.around
            row |= {"heading": motion.heading, "u": motion.u, "v": motion.v, "r": motion.r, "current": around.current}
            row |= vars(inputs) | vars(around.load)
        return (memory, observer, after), row

    return jax.lax.scan(one_step, (behaviour.start(physics, world), pipeline.start(world), world), length=STEPS)[1]


def voyage(scenario, overrides, boats=OUT_OF_SIGHT, *, shadowing=False, cut_s=NEVER):
    """Arrays `[step, body, world]`, with vectors as complex numbers.

    Three boats lie at `boats` or, if `shadowing`, that far from the first target. Targets are ringed at `cut_s`.
    """
    task = build(load(scenario, {"boats.count": 3} | overrides).settings)
    world = _start(task.layout, task.physics)
    stages = task.physics, task.behaviour, task.target_pipeline
    rows = _sail(*stages, world, points(boats), np.float32(shadowing), np.float32(cut_s))
    return SimpleNamespace(**{name: _array(values) for name, values in rows.items()})


def _array(values):
    return _array(values.x) + 1j * _array(values.y) if isinstance(values, Vec) else np.asarray(values, float)


def patrol_error(trip):
    """The most by which a step of 1 s departs from the patrol hull's equations, under the forces that were recorded."""
    surge, sway, yaw = trip.thrust + trip.surge, trip.sway, trip.moment + trip.yaw

    def rates(state):
        _, heading, u, v, r = state
        turning = (-20 * u * v - 200 * r + yaw) / 40
        speeding = (100 * v * r - 100 * u + surge) / 80, (-80 * u * r - 200 * v + sway) / 100
        return np.array([(u + 1j * v) * heading + trip.current, 1j * r * heading, *speeding, turning])

    state = recorded = np.array([trip.position, trip.heading, trip.u, trip.v, trip.r])
    for _ in range(20):
        state = state + rates(state + rates(state) / 40) / 20
    return np.abs(state[:, :-1] - recorded[:, 1:]).max(axis=0)
