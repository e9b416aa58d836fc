"""World-steps per second of JaxMARL's simple_tag, 6 against 2. Run it where `pip install jaxmarl` was done."""

import argparse

import jax
import jaxmarl
from timing import report, scanned_rate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--worlds", type=int, default=4096)
parser.add_argument("--seconds", type=float, default=5.0)
args = parser.parse_args()
env = jaxmarl.make("MPE_simple_tag_v3", num_adversaries=6, num_good_agents=2, action_type="Continuous")


def step(key, state, actions):
    keys = jax.random.split(key, args.worlds)
    observations, state, rewards, *_ = jax.vmap(env.step)(keys, state, dict(zip(env.agents, actions, strict=True)))
    return state, (observations, rewards)


start = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), args.worlds))[1]
rate = scanned_rate(step, start, (8, args.worlds, 5), args.seconds)
report(worlds=args.worlds, world_steps_per_s=rate * args.worlds)
