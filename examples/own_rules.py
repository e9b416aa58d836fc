"""A target behaviour, an assignment rule and a reward of your own.

python examples/own_rules.py
seacordon run encircle-6v2 --set targets.behaviour=examples/own_rules.py:Weave
seacordon train encircle-6v2 --set train.env.reward=examples/own_rules.py:closing --out runs/closing
"""

import jax
import jax.numpy as jnp
import numpy as np

import seacordon


class Weave:
    """Head north, swinging from side to side. Each target starts its swing at a random point."""

    def init(self, key, view):
        return jax.random.uniform(key, maxval=2 * jnp.pi)

    def act(self, phase, view):
        course = jnp.pi / 2 + jnp.sin(view.time / 10 + phase)
        return phase, view.top_speed * jnp.array([jnp.cos(course), jnp.sin(course)])


def west_to_east(fleet):
    """The most westerly boats take the most westerly target, and so on. Boats then keep their targets."""
    if (fleet.boat_target >= 0).any():
        return fleet.boat_target
    place = fleet.boat_position[:, 0].argsort().argsort()
    targets = np.argsort(fleet.target_position[:, 0])
    return targets[place * len(targets) // len(place)]


def closing(step):
    """Pay for each metre gained towards the ring, and for the ring itself."""

    def off_ring(picture):
        return jnp.abs(jnp.linalg.norm(picture.target.position - picture.own.position) - picture.setup.ring_radius)

    return off_ring(step.before) - off_ring(step.after) + 10.0 * step.ringed - 10.0 * (step.clearance < 0)


if __name__ == "__main__":
    own = {"targets.behaviour": Weave(), "control.assignment": west_to_east}
    episode = seacordon.run("encircle-6v2", "slots", overrides=own)
    print(episode.verdict)
