"""One world through PettingZoo, against MPE's simple_tag with 6 pursuers and 2 targets, in the same process.

pip install ".[adapters]" "mpe2>=1.2" && python benchmarks/adapters.py
"""

import statistics
import time

import numpy as np
from mpe2 import simple_tag_v4

import seacordon

ROUNDS, STEPS = 5, 1000


def steps_per_cpu_second(env):
    """Random actions, drawn before the clock starts. Resets count."""
    env.reset(seed=0)
    plans = [{agent: env.action_space(agent).sample() for agent in env.possible_agents} for _ in range(STEPS)]
    began = time.process_time()
    for actions in plans:
        observations, *_ = env.step(actions)
        if not env.agents:
            env.reset()
    assert all(np.isfinite(observation).all() for observation in observations.values())
    return STEPS / (time.process_time() - began)


def main():
    envs = {
        "simple_tag 6v2": simple_tag_v4.parallel_env(
            num_good=2, num_adversaries=6, max_cycles=STEPS, continuous_actions=True
        ),
        "encircle-6v2, thrust": seacordon.adapters.parallel_env("encircle-6v2", "thrust"),
        "encircle-6v2, velocity": seacordon.adapters.parallel_env("encircle-6v2", "velocity"),
    }
    rounds = [[steps_per_cpu_second(env) for env in envs.values()] for _ in range(ROUNDS + 1)][1:]  # the first compiles
    rates = list(zip(*rounds, strict=True))
    for name, own in zip(envs, rates, strict=True):
        ratio = statistics.median(own) / statistics.median(rates[0])
        print(f"{name:24} {statistics.median(own):6.0f} steps per CPU-s ({min(own):.0f}-{max(own):.0f})  {ratio:.1f}x")


if __name__ == "__main__":
    main()
