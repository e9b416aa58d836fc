"""What each feature set and each shipped policy makes of some fixed pictures.

The values are in `stored/golden.npz`. `python tests/golden.py` adds those of a new set or new weights, and never
changes one that is there unless it is named, as after retraining: `python tests/golden.py commands/learned`.
"""

import functools
import sys
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from staging import staged

from seacordon.assembly.controllers import assemble
from seacordon.policies.weights import SHIPPED, load_policy
from seacordon.registry import FEATURES
from seacordon.scenario.load import load
from seacordon.sensing.picture import Picture, TargetHistory, Tracks
from seacordon.sensing.senses import setup_of
from seacordon.targets.learned import SHIPPED_EVADERS
from seacordon.world.bodies import Bodies
from seacordon.world.geometry import Vec
from seacordon.world.hull import Motion
from seacordon.world.rng import Rng

FILE = Path(__file__).parent / "stored" / "golden.npz"
BATCH = (6, 3)  # boats, worlds
SCENARIOS = ("encircle-6v2", "guard-6v2", "navigate-6v3")  # both papers' hulls, and each of their goals
POLICIES = sorted(path.stem for path in SHIPPED.glob("*.safetensors") if not path.stem.startswith("targets."))
TARGETS_SETS = [name for name in FEATURES if FEATURES[name].actions == "evasion"]
BOATS_SETS = [name for name in FEATURES if name not in TARGETS_SETS]


def drawn_picture(scenario, seed):
    """No simulator makes it, so that only a change to the features or the weights can move the values."""
    random = np.random.RandomState(seed)  # whose numbers NumPy never changes

    def uniform(low, high, *rows):
        return jnp.asarray(random.uniform(low, high, (*rows, *BATCH)), jnp.float32)

    def vector(size, *rows):
        return Vec(uniform(-size, size, *rows), uniform(-size, size, *rows))

    def tracks(reach, *rows):
        velocity = vector(1.5, *rows) * (uniform(0, 1, *rows) < 0.7)
        known = uniform(0, 1, *rows) < 0.85
        return Tracks(vector(reach, *rows), velocity, uniform(1, 4, *rows), known, uniform(0, 0.6, *rows))

    far = Vec(jnp.array([0.0, 0.0, 90.0]), jnp.zeros(3))  # in the last world the target is still a long way off
    target = tracks(10)
    return Picture(
        setup=setup_of(assemble(load(scenario, {"goal.hold_s": 5}).settings, "slots")[0].physics),
        time=uniform(0, 100),
        own=Motion(vector(25), vector(1).unit(), uniform(0, 3), uniform(-0.5, 0.5), uniform(-0.3, 0.3)),
        wind=vector(6),
        current=vector(0.4),
        target=replace(target, position=target.position + far),
        target_ringed=uniform(0, 1) < 0.15,
        ring_held_s=jnp.maximum(uniform(-4, 4), 0),
        mates=tracks(30, 3),
        hazards=tracks(45, 8),
        hazard_is_boat=uniform(0, 1, 8) < 0.4,
        target_veer=uniform(-0.3, 0.3),
        advice=vector(2),
        history=TargetHistory(vector(1.5), vector(1.5), target.known),
    )


@functools.cache
def pictures(scenario):
    return [drawn_picture(scenario, seed) for seed in range(3)]


def features(name):
    scenarios = (*SCENARIOS, "cordon-6v2") if name in ("correction-1", "neighbours-1") else SCENARIOS
    drawn = 1 if name == "neighbours-1" else 0  # the first has no ringed target
    with jax.disable_jit():
        return np.stack([FEATURES[name](pictures(scenario)[drawn]) for scenario in scenarios])


def commands(name):
    """Over three pictures in turn, so that a memory shows. They are shares of the hull's limits."""
    policy = load_policy(SHIPPED / f"{name}.safetensors")[0]
    seen = pictures("encircle-6v2" if name == "masac" or "skiff" in name else "guard-6v2")
    hull, act = seen[0].setup.hull, jax.jit(type(policy).act)
    memory, found = policy.init(Rng(*jnp.zeros((2, *BATCH), jnp.uint32)), seen[0].setup), []
    for picture in seen:
        memory, command = act(policy, memory, picture)
        limits = (hull.cruise_speed,) * 2 if isinstance(command, Vec) else (hull.max_thrust, hull.max_moment)
        found.append([part / limit for part, limit in zip(jax.tree.leaves(command), limits, strict=True)])
    return np.array(found)


def heading_values(name):
    """What the compensator of a two-stage policy rates each correction at."""
    network = load_policy(SHIPPED / f"{name}.safetensors")[0].compensator.network
    return np.asarray(network(np.random.RandomState(0).uniform(-1, 1, (8, 4)).astype(np.float32)))


@functools.cache
def evaders_worlds(behaviour):
    """With and without an asset: the task, its world, and the behaviour's memory."""
    found = []
    for seed, asset in enumerate((False, True)):
        random = np.random.RandomState(seed)
        boats, targets = random.uniform(-40, 40, (6, 2)) + 100, random.uniform(-20, 20, (2, 2)) + 100
        overrides = {"targets.behaviour": behaviour, "targets.speed_m_s": 2, "goal.hold_s": 5, "asset": asset}
        task, sim = staged(boats, targets, heading=random.uniform(0, 6, 6), u=random.rand(6), overrides=overrides)
        at = Vec(jnp.array([[130.0]]), jnp.array([[90.0]]))
        rock = Bodies(at, at * 0.0, jnp.array([[8.0]]), jnp.array([[True]]))
        heading = Vec.at_angle(jnp.array([[1.0], [4.0]]))
        found.append((task, replace(sim.world, obstacles=rock), (heading, sim.behaviour[1])))
    return found


@jax.jit
def evaders_picture(task, world, memory):
    return task.behaviour.guidance.briefing(memory[1], task.behaviour.picture(memory[0], task.physics, world))


def evaders_features(name):
    pictures = [evaders_picture(*each) for each in evaders_worlds("learned")]
    if name != "evader-1":  # which sees neither its own hull nor the land
        under_way = Motion(
            pictures[0].own.position,
            pictures[0].steered.left(),
            *jnp.array([1.5, 0.2, 0.1])[:, None, None] * jnp.ones((2, 1)),
        )
        near_land = jnp.array([[20.0], [35.0]]), pictures[0].steered
        pictures.append(replace(pictures[0], own=under_way, shore=near_land, ring_held_s=jnp.array([[0.0], [2.0]])))
    return np.stack([jax.jit(FEATURES[name].__call__)(picture) for picture in pictures])


def evaders_commands(behaviour):
    steer = jax.jit(lambda task, world, memory: task.behaviour.steer(memory, task.physics, world)[1].stacked())
    return np.stack([steer(*each) for each in evaders_worlds(behaviour)])


CASES = {
    **{f"features/{name}": functools.partial(features, name) for name in BOATS_SETS},
    **{f"features/{name}": functools.partial(evaders_features, name) for name in TARGETS_SETS},
    **{f"commands/{name}": functools.partial(commands, name) for name in POLICIES},
    **{f"compensator/{name}": functools.partial(heading_values, name) for name in POLICIES if "two-stage" in name},
    **{f"commands/targets.{name}": functools.partial(evaders_commands, name) for name in SHIPPED_EVADERS},
}

if __name__ == "__main__":
    kept = {name: values for name, values in np.load(FILE).items() if name not in sys.argv[1:]} if FILE.exists() else {}
    np.savez_compressed(FILE, **{name: case() for name, case in CASES.items() if name not in kept}, **kept)
