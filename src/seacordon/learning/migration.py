"""The arrays of earlier checkpoint formats under today's keys. It names no class, so no later change can reach it."""

import math
import re

import numpy as np

from seacordon.policies.weights import weights_transposed
from seacordon.storage.tensors import Arrays

_RENAMED_SINCE_1 = (
    (r"^learned\.", ""),
    (r"^target_critics\.", "targets.critics."),
    (r"^averaged_actors\.", "targets.actors."),
    (r"^optimiser(\.\d)*\.count", "adam.count"),
    (r"^optimiser(\.\d)*\.mu", "adam.mean"),
    (r"^optimiser(\.\d)*\.nu", "adam.variance"),
    (r"\.notes$", ".extras"),
)
_PARTS_IN_1 = ("actor", "log_std", "critic", "advantage", "value")  # as they follow one another in a flat moment


def from_format_1(arrays: Arrays, learners: list[str]) -> Arrays:
    """Format 1 numbered its learners, and keyed every array by its path in Python. Its worlds are left out."""
    found: Arrays = {}
    for number, name in enumerate(learners):
        prefix = f"{number}.learner."
        own = {_renamed(key.removeprefix(prefix)): array for key, array in arrays.items() if key.startswith(prefix)}
        if "networks.log_temperature" in own:  # SAC
            own = weights_transposed(own) | {"targets.log_temperature": own["networks.log_temperature"]}
        else:
            own |= _moments_by_weight(own)
        found |= {f"learners.{name}.{key}": array for key, array in own.items()}
    return found


def _renamed(key: str) -> str:
    for old, new in _RENAMED_SINCE_1:
        key = re.sub(old, new, key)
    return key


def _moments_by_weight(own: Arrays) -> Arrays:
    """Each of Adam's moments was one vector for each shard. Whatever does not fit is left for the reader to miss."""
    keys = [
        key
        for part in _PARTS_IN_1
        for key in (part, *(f"{part}.layers.{layer}.{end}" for layer in range(9) for end in ("weight", "bias")))
        if f"networks.{key}" in own
    ]
    shapes = [own[f"networks.{key}"].shape for key in keys]
    ends = np.cumsum([math.prod(shape[1:]) for shape in shapes])
    found: Arrays = {}
    for moment in ("adam.mean", "adam.variance"):
        if keys and moment in own and own[moment].shape == (*shapes[0][:1], ends[-1]):
            pieces = np.split(own[moment], ends[:-1], axis=1)
            found |= {
                f"{moment}.{key}": piece.reshape(shape) for key, piece, shape in zip(keys, pieces, shapes, strict=True)
            }
    return found
