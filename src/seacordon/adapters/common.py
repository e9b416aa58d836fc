"""What every adapter shares: its spaces, and the checks of what it is given."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from seacordon.errors import InputError, unknown
from seacordon.learning.factory import make
from seacordon.learning.sharded_env import Env
from seacordon.policies.policy import BoatActions
from seacordon.scenario.load import Overrides, Source, load
from seacordon.scenario.schema import Scenario
from seacordon.world.rng import checked_seed

METADATA = {"render_modes": ["rgb_array"], "render_fps": 25}
_LARGEST = np.finfo(np.float32).max


def opened(
    scenario: Source, worlds: int, actions: BoatActions, overrides: Overrides = None, **options: Any
) -> tuple[Env, Scenario]:
    loaded = load(scenario, overrides)
    return make(loaded, worlds, actions, **options), loaded.settings


def unbounded(size: int) -> Box:
    return Box(-_LARGEST, _LARGEST, (size,), np.float32)


def action_box(size: int) -> Box:
    return Box(-1.0, 1.0, (size,), np.float32)


def checked_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise unknown("render_mode", str(render_mode), ["rgb_array"])
    return render_mode


def checked_actions(actions: Any, shape: tuple[int, ...], what: str = "actions") -> np.ndarray:
    """`shape` ends in (boats, 2), and those two axes may come flattened."""
    array, flat = np.asarray(actions, np.float32), (*shape[:-2], shape[-2] * 2)
    if array.shape not in (shape, flat):
        raise InputError(f"{what} must have shape {flat} or {shape}, not {array.shape}")
    if np.isnan(array := array.reshape(shape)).any():
        raise InputError(f"{what} hold NaN, at index {np.argwhere(np.isnan(array))[0].tolist()} of {shape}")
    return array


def episode_seed(seed: int | None, random: np.random.Generator) -> np.uint32:
    """The given seed, which starts the episode that `make` does, or else the next one that follows from it."""
    return np.uint32(random.integers(2**32) if seed is None else checked_seed(seed))


def team_reward(rewards: np.ndarray, active: np.ndarray) -> np.ndarray:
    """The mean over the boats that acted."""
    return rewards.sum(axis=-1) / np.maximum(active.sum(axis=-1), 1)
