"""Gymnasium's interfaces, with the whole team as one agent: one world, or many at once."""

from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from seacordon.adapters import common
from seacordon.adapters.one_world import OneWorld
from seacordon.adapters.truth import Truth
from seacordon.errors import InputError
from seacordon.policies.policy import BoatActions
from seacordon.runtime import unsharded
from seacordon.scenario.load import Source

ID = "seacordon/Team-v0"
Info = dict[str, Any]


class TeamEnv(gymnasium.Env):
    """Observations and actions are the boats' own, end to end. The reward is the mean over working boats."""

    metadata = dict(common.METADATA)

    def __init__(
        self,
        scenario: Source = "encircle-6v2",
        actions: BoatActions = "thrust",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._world = OneWorld(*common.opened(scenario, 1, actions, **options))
        env = self._world.env
        self.render_mode, self.boats = common.checked_mode(render_mode), env.boats
        self.observation_space = common.unbounded(env.boats * env.features)
        self.action_space = common.action_box(env.boats * 2)
        self.state_space = common.unbounded(Truth.size(env.task))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        observation = self._world.reset(common.episode_seed(seed, self.np_random))
        super().reset(seed=None if seed is None else int(seed))
        return observation.ravel(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        stepped = self._world.step(common.checked_actions(action, (self.boats, 2)))
        info = {"boat_rewards": stepped.reward, "boat_active": stepped.acted, **stepped.verdict()}
        reward = float(common.team_reward(stepped.reward, stepped.acted))
        return stepped.observation.ravel(), reward, bool(stepped.terminated), bool(stepped.truncated), info

    def state(self) -> np.ndarray:
        return self._world.truth().flat()[0]

    def render(self) -> Any:
        return self._world.pixels() if self.render_mode else None


class TeamVectorEnv(VectorEnv):
    """Many worlds in one compiled step. A world that ends starts again in the same step."""

    metadata = {**common.METADATA, "autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int,
        scenario: Source = "encircle-6v2",
        actions: BoatActions = "thrust",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        env, self._scenario = common.opened(scenario, num_envs, actions, **options)
        self._env = env
        self.render_mode, self.boats, self.num_envs = common.checked_mode(render_mode), env.boats, num_envs
        self.single_observation_space = common.unbounded(env.boats * env.features)
        self.single_action_space = common.action_box(env.boats * 2)
        self.single_state_space = common.unbounded(Truth.size(env.task))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._state: Any = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not supported: each world starts again by itself when it ends")
        self._state, observation = self._env.reset(int(common.episode_seed(seed, self.np_random)))
        super().reset(seed=None if seed is None else int(seed))
        return np.array(observation).reshape(self.num_envs, -1), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        actions = common.checked_actions(actions, (self.num_envs, self.boats, 2))
        self._state, step = self._env.step(self._started(), actions)
        rewards, active, terminated, truncated = map(
            np.array, (step.reward, step.active, step.terminated, step.truncated)
        )
        info = _where(np.ones(self.num_envs, bool), boat_rewards=rewards, boat_active=active)
        if (ended := terminated | truncated).any():
            final, last = np.full(self.num_envs, None), np.array(step.final_observation).reshape(self.num_envs, -1)
            for world in np.flatnonzero(ended):
                final[world] = last[world]
            ending = jax.tree.map(np.array, step.ending)
            verdicts = _where(ended, is_success=ending.success, ringed=ending.ringed, time_s=ending.time_s)
            info |= _where(ended, final_obs=final, final_info=verdicts)
        observation = np.array(step.observation).reshape(self.num_envs, -1)
        return observation, common.team_reward(rewards, active), terminated, truncated, info

    def state(self) -> np.ndarray:
        return self._truth().flat()

    def render(self) -> Any:
        if not self.render_mode:
            return None
        truth = self._truth()
        return tuple(truth.pixels(self._scenario, world) for world in range(self.num_envs))

    def _truth(self) -> Truth:
        by_shard = _truth_by_shard(self._env.task.physics, self._started().env.sim)
        return unsharded(by_shard, axis=0)

    def _started(self) -> Any:
        if self._state is None:
            raise InputError("no episode is under way: call reset() first")
        return self._state


_truth_by_shard = jax.jit(jax.vmap(Truth.of, (None, 0)))


def _where(mask: np.ndarray, **entries: Any) -> Info:
    """Gymnasium's form of a vector's `info`: beside each entry, the worlds for which it counts."""
    return entries | {f"_{name}": mask for name in entries}


gymnasium.register(ID, f"{__name__}:TeamEnv", vector_entry_point=f"{__name__}:TeamVectorEnv")


def gym_env(
    scenario: Source = "encircle-6v2",
    actions: BoatActions = "thrust",
    *,
    render_mode: str | None = None,
    **options: Any,
) -> Any:
    """A Gymnasium environment of one world, unwrapped. `options` are those of `seacordon.make`."""
    common.checked_mode(render_mode)
    return gymnasium.make(ID, scenario=scenario, actions=actions, render_mode=render_mode, **options).unwrapped


def vector_env(
    scenario: Source = "encircle-6v2",
    worlds: int = 64,
    actions: BoatActions = "thrust",
    *,
    render_mode: str | None = None,
    **options: Any,
) -> TeamVectorEnv:
    """A Gymnasium vector environment. `options` are those of `seacordon.make`."""
    return TeamVectorEnv(worlds, scenario, actions, render_mode, **options)
