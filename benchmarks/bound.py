"""A closed-loop step against a simple bound: its arithmetic, done at the rate of a large matrix product.

Each element of each arithmetic operation in the traced step counts once. Work that is seldom done, such as a new
assignment, does not count.
"""

import math
import time
from dataclasses import replace

import jax
import numpy as np
from jax.extend.core import jaxprs_in_params
from timing import repeat, report

from seacordon.assembly.controllers import assemble
from seacordon.episodes.rollout import play, worlds_per_device
from seacordon.episodes.simulator import first_memory, sim_observe, sim_reset, sim_step
from seacordon.scenario.load import load
from seacordon.world.rng import Rng

FREE = (
    "broadcast_in_dim concatenate cond convert_element_type gather iota optimization_barrier pad reshape slice "
    "split squeeze stack transpose unstack while bitcast_convert_type dynamic_slice"
)
STEPS = 100  # few episodes end sooner, so few lanes idle


def operations(jaxpr):
    found, barriers = 0, set()
    for equation in jaxpr.eqns:
        name, sizes = equation.primitive.name, [v.aval.size for v in (*equation.outvars, *equation.invars)]
        if name == "optimization_barrier":
            barriers.update(map(id, equation.outvars))
        if name in FREE.split() or id(equation.invars[-1]) in barriers:  # `once` divides by one
            continue
        if inner := list(jaxprs_in_params(equation.params)):
            found += equation.params.get("length", 1) * sum(map(operations, inner))
        elif name == "dot_general":
            summed = equation.params["dimension_numbers"][0][0]
            found += 2 * sizes[0] * math.prod(equation.invars[0].aval.shape[axis] for axis in summed)
        else:
            found += max(sizes)
    return found


def per_step(task, controller, worlds=64):
    task = replace(task, physics=replace(task.physics, substeps=int(task.physics.substeps)))  # a loop of known length

    def start():
        sim = sim_reset(task, Rng.of_episodes(0, np.arange(worlds), "evaluation"))
        return sim, first_memory(task, controller, sim)

    def step(sim, memory):
        return sim_step(task, sim, controller.act(memory, sim_observe(task, sim))[1])

    return operations(jax.make_jaxpr(step)(*jax.eval_shape(start)).jaxpr) / worlds


def seconds_per_step(task, controller):
    episodes = range(2 * jax.local_device_count() * worlds_per_device(task))
    next(play(task, controller, 0, episodes))
    began = time.perf_counter()
    steps = sum(played.tally.steps.sum() for played in play(task, controller, 0, episodes))
    return (time.perf_counter() - began) / float(steps)


square = np.ones((1024, 1024), np.float32)
peak = 2 * 1024**3 * repeat(lambda _: square @ square, None, 1.0)[0]
figures = {}
for name in ("encircle-6v2", "guard-9v3", "encircle-80v20"):
    stages = assemble(load(name, {"time_limit_s": STEPS * load(name).settings.step_s}).settings, "learned")
    arithmetic = per_step(*stages)
    figures[name] = arithmetic, 1e6 * arithmetic / peak, 1e6 * seconds_per_step(*stages)
report(**figures)
