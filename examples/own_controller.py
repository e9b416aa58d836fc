"""One controller written twice, in NumPy and in JAX, and compared with a built-in one on the same episodes.

python examples/own_controller.py
seacordon run encircle-6v2 --controller examples/own_controller.py:ring
"""

import jax.numpy as jnp
import numpy as np

import seacordon


def ring(picture):
    """Make for the place on the ring that evens the gaps to my teammates. Returns a velocity in m/s."""
    own, target, mates = picture.own, picture.target, picture.mates
    if not target.known:
        return [0.0, 0.0]
    east, north = (np.vstack([own.position, mates.position[mates.known]]) - target.position).T
    mine, *theirs = np.arctan2(north, east)
    turn = sum((other - mine) % (2 * np.pi) - np.pi for other in theirs) / len(east)
    bearing = mine + np.clip(turn, -0.8, 0.8)
    place = target.position + picture.setup.ring_radius * np.array([np.cos(bearing), np.sin(bearing)])
    way = place - own.position
    return target.velocity + way * min(0.3, 2.5 / np.hypot(*way))


class SmoothRing:
    """The same in JAX, with a memory: the boat's last command, which it changes gradually."""

    def init(self, key, setup):
        return jnp.zeros(2)

    def act(self, last, picture):
        own, target, mates = picture.own, picture.target, picture.mates
        east, north = (jnp.vstack([own.position, mates.position]) - target.position).T
        bearings = jnp.arctan2(north, east)
        turn = jnp.sum((bearings[1:] - bearings[0]) % (2 * jnp.pi) - jnp.pi, where=mates.known)
        bearing = bearings[0] + jnp.clip(turn / (1 + mates.known.sum()), -0.8, 0.8)
        place = target.position + picture.setup.ring_radius * jnp.array([jnp.cos(bearing), jnp.sin(bearing)])
        way = place - own.position
        wanted = (target.velocity + way * jnp.minimum(0.3, 2.5 / jnp.hypot(*way))) * target.known
        command = (last + wanted) / 2
        return command, command


if __name__ == "__main__":
    result = seacordon.evaluate("encircle-6v2", ["slots", ring, SmoothRing()], episodes=20)
    print(result.table()[["success", "contact", "time_s"]])
