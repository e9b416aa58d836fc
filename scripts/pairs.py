"""Trace every built-in scenario with every controller and training method. Each pair works, or is refused.

    python scripts/pairs.py [SCENARIO]...

Nothing is compiled, so this finds shapes that do not fit and stages that are missing, and not poor results.
"""

import sys
from pathlib import Path

import jax
import numpy as np

from seacordon.assembly.controllers import assemble
from seacordon.assembly.task import as_arrays
from seacordon.episodes.simulator import first_memory, sim_observe, sim_reset, sim_step
from seacordon.errors import InputError
from seacordon.learning.trainer import Trainer
from seacordon.policies.weights import SHIPPED
from seacordon.registry import CONTROLLERS, METHODS
from seacordon.runtime import structure_of
from seacordon.scenario.load import builtin_names, load
from seacordon.studies.train import Request
from seacordon.world.rng import Rng

CONTROLLERS = [*CONTROLLERS, *sorted(path.stem for path in SHIPPED.glob("*.safetensors") if "." not in path.stem)]
_begin, _look, _advance = map(
    jax.jit, (sim_reset, sim_observe, sim_step)
)  # so that each is traced once for all controllers
_traced = set()


def trace_step(task, controller):
    def step(task, controller, rng):
        sim = _begin(task, rng)
        memory = first_memory(task, controller, sim)
        remembered, inputs, _ = controller.act(memory, _look(task, sim))
        assert [part.shape for part in jax.tree.leaves(inputs)] == [sim.world.boats.u.shape] * 2
        assert structure_of((remembered, _advance(task, sim, inputs)[0])) == structure_of((memory, sim))

    jax.eval_shape(step, *as_arrays((task, controller)), Rng(*np.zeros((2, 4), np.uint32)))


def trace_controller(scenario, controller):
    trace_step(*assemble(load(scenario).settings, controller))


def trace_method(scenario, method):
    """An iteration of each runner, and the policy that comes of it at work in the scenario."""
    job = Request.checked(scenario, method, None, None, False).job(Path("no such folder"), 0)[0]
    policies = []
    for runner in Trainer(job).runners:
        spec, state = runner.spec, jax.eval_shape(runner.start)
        if (structure := (method, spec.name, str(structure_of(spec.envs)))) not in _traced:
            assert structure_of(jax.eval_shape(runner.advance, state)[0]) == structure_of(state)
            _traced.add(structure)
        shapes = jax.eval_shape(jax.vmap(spec.learner.policy), state.learner)
        policies.append(jax.tree.map(lambda array: np.zeros(array.shape[1:], array.dtype), shapes))
    trace_step(*job.method.trial(job.scenario, job.settings, job.policy(policies)))


if __name__ == "__main__":
    pairs = [*((trace_controller, name) for name in CONTROLLERS), *((trace_method, name) for name in METHODS)]
    for scenario in sys.argv[1:] or builtin_names():
        working = 0
        for trace, name in pairs:
            try:
                trace(scenario, name)
                working += 1
            except InputError as error:
                print(f"{scenario}: {trace.__name__.removeprefix('trace_')} {name} is refused: {error}")
        print(f"{scenario}: {working} of {len(pairs)} work", flush=True)
