"""The true state of worlds, for a centralised critic and for rendering."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.episodes.scene import Scene
from seacordon.report.frames import Frame, draw
from seacordon.scenario.task import Task
from seacordon.world.state import Physics


class Truth(NamedTuple):
    """Arrays that lead with the world. `state()` is these in order, flattened."""

    boats: Array  # x, y, cosine and sine of the heading, u, v, r, working, target (-1 for none)
    targets: Array  # x, y, velocity east and north, present, ringed
    obstacles: Array  # x, y, velocity east and north, radius
    time: Array

    @staticmethod
    def of(physics: Physics, scene: Scene) -> "Truth":
        def table(*columns: object) -> Array:
            return jnp.stack(jnp.broadcast_arrays(*jax.tree.leaves(columns))).astype(jnp.float32).T

        world = scene.world
        boats, targets, discs = world.boats, world.targets, world.obstacles
        return Truth(
            table(boats.position, boats.heading, boats.u, boats.v, boats.r, world.working(physics), scene.teams.target),
            table(targets.position, targets.velocity, world.arrived(physics), targets.ringed()),
            table(discs.position, discs.velocity, discs.radius),
            table(world.time(physics)),
        )

    @staticmethod
    def size(task: Task) -> int:
        layout = task.layout
        return 9 * layout.boats.number + 6 * layout.targets.number + 5 * layout.obstacles.number + 1

    def flat(self) -> np.ndarray:
        return np.concatenate([np.reshape(part, (len(part), -1)) for part in map(np.asarray, self)], axis=1)

    def pixels(self, physics: Physics, world: int) -> np.ndarray:
        boats, targets, obstacles, time = (np.asarray(part)[world] for part in self)
        frame = Frame(
            time=time.item(),
            boats=np.column_stack([boats[:, :2], np.arctan2(boats[:, 3], boats[:, 2])]),
            teams=boats[:, 8].astype(int),
            working=boats[:, 7] > 0,
            targets=targets[:, :2],
            present=targets[:, 4] > 0,
            ringed=targets[:, 5] > 0,
            discs=obstacles[:, [0, 1, 4]],
            band=(float(physics.goal.min_range), float(physics.goal.max_range)),
            breach_m=None if physics.breach_m is None else float(physics.breach_m),
        )
        return np.array(draw(frame))
