"""The shapes that the main structures declare are those that they have."""

import dataclasses
from dataclasses import replace
from typing import get_args, get_type_hints

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxtyping import AbstractArray, Float, jaxtyped

import seacordon
from seacordon.episodes.simulator import sim_observe, sim_step
from seacordon.episodes.tally import Tally
from seacordon.learning.algorithms.learner import Collector, collect
from seacordon.learning.algorithms.ppo import Ppo, PpoSettings
from seacordon.learning.algorithms.replay import Experience
from seacordon.learning.wrappers import AutoReset

SIZES = {"boat": 5, "agent": 5, "target": 2, "world": 3, "time": 4}


def declared(node, fleet="boat"):
    """Each array of a structure whose field declares a shape, with that declaration, and the fleet that it is of."""
    if dataclasses.is_dataclass(node):
        hints = get_type_hints(type(node))
        for name, value in vars(node).items():
            for hint in (hints.get(name), *get_args(hints.get(name))):
                if isinstance(hint, type) and issubclass(hint, AbstractArray) and hasattr(value, "shape"):
                    yield f"{type(node).__name__}.{name}", value, hint, fleet
            yield from declared(value, "target" if name in ("targets", "target_forcing") else fleet)


def checked(structure):
    fields = list(declared(structure))
    for name, value, hint, fleet in fields:
        sizes = SIZES | {"vessel": SIZES[fleet]}
        with jaxtyped("context"):
            assert isinstance(np.zeros(list(sizes.values())), Float[np.ndarray, " ".join(sizes)])  # binds the names
            assert isinstance(value, hint), f"{name} is {value.dtype}{list(value.shape)}, not {hint.__name__}"
    return len(fields)


@pytest.mark.parametrize(
    ("scenario", "changes"), [("encircle-6v2", {}), ("guard-6v2", {"links.centre": False}), ("cordon-6v2", {})]
)
def test_the_engine_and_the_learners_keep_to_their_declared_shapes(scenario, changes):
    env = seacordon.make(scenario, 3, overrides={"boats.count": 5} | changes)
    task, learner, counts = env.task, Ppo(PpoSettings(), "body-1", "thrust"), []

    def trace(key):
        state, observation = AutoReset(env.env).reset(0, jnp.arange(3))
        sim = state.env.sim
        after, events = sim_step(task, sim, state.env.inputs)
        tally = Tally.start(task.physics, sim.world).after(task.physics, sim, after, events, sim.orders > 0)
        overview, learned = task.senses.overview(sim.senses, task.physics, sim.world), learner.init(key, observation)
        _, rollout = collect(AutoReset(env.env), learner, learned, Collector(state, observation, None), key, 4)
        step = jax.tree.map(lambda array: array[0], rollout.step)
        samples = learner.experience(learned, rollout)
        structures = (
            after,
            events,
            tally,
            sim_observe(task, sim),
            overview,
            step,
            Experience.of(rollout),
            samples,
            learned,
        )
        counts.extend(map(checked, (*structures, replace(rollout, step=None))))

    jax.eval_shape(trace, jax.random.key(0))
    assert all(counts) and sum(counts) > 100
