"""Time MASAC's updates, by default at the sizes used for BenchMARL's LSTM MASAC.

    python benchmarks/masac.py [--seconds 6] [--default-sizes]

An update samples the replay, steps the critics, the actor and the temperature, and moves the target critics. The sizes
are an LSTM of 64 and a dense layer of 64 in the actor and in both critics, and 256 steps of all six boats as 8 windows
of 32. It uses every core that it is allowed, and prints one line of JSON.
"""

import argparse
import json
import time

import jax
import numpy as np

from seacordon.assembly.controllers import with_stages
from seacordon.learning.runner import Runner
from seacordon.registry import METHODS
from seacordon.runtime import shards_for
from seacordon.scenario.dotted import nested
from seacordon.scenario.load import load

PEER_SIZES = {"sac.lstm_width": 64, "sac.widths": [64], "sac.window": 32, "sac.windows": 8}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=6.0)
    parser.add_argument("--default-sizes", action="store_true", help="those that `train --method masac` uses")
    arguments = parser.parse_args()

    method, shards = METHODS["masac"], shards_for(8, 1)
    sizes = {} if arguments.default_sizes else PEER_SIZES
    settings = method.settings.model_validate(nested({**method.defaults, **sizes, "shards": shards}))
    (spec,) = method.runners(with_stages(load("encircle-6v2").settings, method.stages), settings)
    runner = Runner(spec, 0, 0, shards)
    state = runner.start()
    for _ in range(4):  # compile, and fill the replay past a window's length
        state, _ = runner.iterate(state)
    before = runner.policy(state)

    iterations, began, cpu_began = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() - began < arguments.seconds:  # collecting is timed too
        state, sums = jax.block_until_ready(runner.iterate(state))
        iterations += 1
    wall_s, cpu_s = time.perf_counter() - began, time.process_time() - cpu_began

    moved = jax.tree.leaves(jax.tree.map(lambda a, b: np.abs(a - b).max(), before, runner.policy(state)))
    if not (min(moved) > 0 and np.isfinite(sums["loss/critic"]).all()):
        raise SystemExit("the updates did not learn")
    sac = settings.sac
    figures = {"updates_per_s": round(iterations * sac.updates / wall_s, 1), "batch": sac.window * sac.windows}
    figures |= {"sequence_length": sac.window, "cores": shards, "wall_s": round(wall_s, 2), "cpu_s": round(cpu_s, 2)}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
