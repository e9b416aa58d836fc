"""World-steps per second of `env.step` on encircle-6v2: four RK4 substeps, observations, rewards and resets."""

import argparse

import jax
from timing import repeat, report, scanned_rate

import seacordon

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--worlds", type=int, default=1024)
parser.add_argument("--seconds", type=float, default=5.0)
args = parser.parse_args()

# Random actions soon end in contact, so worlds restart at different times throughout.
env = seacordon.make("encircle-6v2", worlds=args.worlds, stop_at_contact=True)
shape = (args.worlds, 6, 2)


def step(_, state, actions):
    state, taken = env.step(state, 2 * actions - 1)
    return state, (taken.observation, taken.reward)


scanned = scanned_rate(step, env.reset(0)[0], shape, args.seconds)
actions = jax.random.uniform(jax.random.key(0), shape, minval=-1)
called, _ = repeat(lambda state: env.step(state, actions)[0], env.reset(0)[0], args.seconds / 2, jax.block_until_ready)
report(worlds=args.worlds, world_steps_per_s=scanned * args.worlds, called_from_python=called * args.worlds)
