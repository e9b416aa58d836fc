"""A task: everything about an episode but its controller and its random numbers."""

import equinox as eqx
import jax
import numpy as np

from seacordon.assignment.base import AbstractAssignment
from seacordon.sensing.fence import Fence
from seacordon.sensing.senses import AbstractSenses
from seacordon.targets.behaviour import AbstractBehaviour
from seacordon.targets.pipeline import TargetPipeline
from seacordon.world.spawn import Layout
from seacordon.world.state import Physics


class Task(eqx.Module):
    physics: Physics
    layout: Layout
    behaviour: AbstractBehaviour
    target_pipeline: TargetPipeline
    senses: AbstractSenses
    assignment: AbstractAssignment
    largest_team: int = eqx.field(static=True)
    fence: Fence | None = None


def as_arrays[T](tree: T) -> T:
    """Python numbers as float32 arrays, so that 2 and 2.5 share one compiled program."""
    return jax.tree.map(lambda leaf: np.float32(leaf) if type(leaf) in (int, float, np.float64) else leaf, tree)
