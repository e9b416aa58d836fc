"""An exported controller in ONNX Runtime against the same one in JAX: on recorded episodes, in closed loop, and timed.

python benchmarks/export.py learned encircle-6v2 [EPISODES IN CLOSED LOOP]
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

import seacordon
from seacordon.assembly.controllers import assemble
from seacordon.assembly.task import as_arrays
from seacordon.episodes.simulator import sim_observe, sim_reset, sim_step
from seacordon.plugins.calling import one_by_one
from seacordon.plugins.views import boat_picture
from seacordon.scenario.load import load
from seacordon.sensing.senses import setup_of
from seacordon.world.rng import Rng

Simulated = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "aboard.py"))["Simulated"]


def recorded(scenario, controller, episodes, steps):
    """The pictures that the engine's own controller met, and its commands as shares of the hull's limits."""

    def sail(task, chain):
        def step(carry, _):
            picture, hull = sim_observe(task, carry[0]), task.physics.hull
            memory, inputs, _ = chain.act(carry[1], picture)
            shares = inputs.thrust / hull.max_thrust, inputs.moment / hull.max_moment
            return (sim_step(task, carry[0], inputs)[0], memory), (boat_picture(picture), shares)

        sim = sim_reset(task, Rng.of_episodes(0, np.arange(episodes), "evaluation"))
        key = Rng(*np.zeros((2, *sim.teams.target.shape), np.uint32))
        return jax.lax.scan(step, (sim, chain.init(key, setup_of(task.physics))), length=steps)[1]

    pictures, shares = jax.device_get(jax.jit(sail)(*as_arrays(assemble(load(scenario).settings, controller))))
    return jax.tree.map(lambda array: np.moveaxis(array, 0, -1), pictures), np.stack(shares, -1).transpose(1, 2, 0, 3)


def differences(pilot, pictures, shares):
    """For each decision, the larger of the two differences. The graph keeps its own memory throughout."""
    found = []
    for picture in one_by_one(pictures, np.ones(shares.shape[:3], bool)):
        if picture.time == 0:
            inputs = pilot.blank()
        command = pilot.act(inputs, picture)[1]
        found.append([command.thrust / picture.setup.max_thrust, command.moment / picture.setup.max_moment])
    return np.abs(np.array(found) - shares.reshape(-1, 2)).max(axis=1), inputs


def main(controller, scenario, episodes="64"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "boat.onnx"
        seacordon.export(controller, path, scenario=scenario)
        pilot, size = Simulated(path), path.stat().st_size
    errors, inputs = differences(pilot, *recorded(scenario, controller, episodes=4, steps=250))
    print(
        f"{controller} on {scenario}, {size / 1000:.0f} kB. Over {len(errors):,} decisions the difference is "
        f"{np.median(errors):.1e} at the median and {errors.max():.1e} at most; {(errors > 1e-4).sum()} exceed 1e-4."
    )
    began = time.process_time()
    for _ in range(2000):
        pilot.decide(inputs)
    print(f"{(time.process_time() - began) / 2:.3f} ms of CPU for each decision")
    if int(episodes):
        for name, found in seacordon.evaluate(scenario, [controller, pilot], int(episodes)).controllers.items():
            print(
                f"{name}: success {found['success']['value']:.1%}, median time {(found['time_s'] or {}).get('value')}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
