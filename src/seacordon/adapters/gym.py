"""Gymnasium's interfaces, with all of a world's agents as one: one world, or many at once."""

import functools
from collections.abc import Sequence
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from seacordon.adapters import common
from seacordon.adapters.one_world import OneWorld
from seacordon.adapters.truth import Truth
from seacordon.assembly.task import Task
from seacordon.errors import InputError, unknown
from seacordon.learning.make import checked_worlds
from seacordon.learning.sharded_env import Env, each_side, inner
from seacordon.learning.task_env import Team
from seacordon.policies.policy import BoatActions
from seacordon.programs import Program
from seacordon.registry import FEATURES
from seacordon.runtime import unsharded
from seacordon.scenario.load import Source

ID = "seacordon/Team-v0"
Info = dict[str, Any]
_MODES = {mode.value: mode for mode in (AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP)}


def _spaces(task: Task, teams: Sequence[Team]) -> tuple[Box, Box, Box]:
    """Of a world's observation, action and state."""
    features = sum(team.size * FEATURES[team.features].size for team in teams)
    actions = common.action_box(2 * sum(team.size for team in teams))
    return common.unbounded(features), actions, common.unbounded(Truth.size(task))


def _joined(observations: Sequence[Any]) -> np.ndarray:
    """From each side's `[..., agent, feature]`."""
    return np.concatenate([np.asarray(side).reshape(*side.shape[:-2], -1) for side in observations], axis=-1)


def _each_agents(teams: Sequence[Team], rewards: Sequence[Any], active: Sequence[Any]) -> Info:
    info: Info = {}
    for team, own_rewards, own_active in zip(teams, rewards, active, strict=True):
        info |= {f"{team.side[:-1]}_rewards": own_rewards, f"{team.side[:-1]}_active": own_active}
    return info


class TeamEnv(gymnasium.Env):
    """Observations and actions are the agents' own, end to end. The reward is the first side's mean."""

    metadata = dict(common.METADATA)

    def __init__(
        self,
        scenario: Source = "encircle-6v2",
        actions: BoatActions = "thrust",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._world = world = OneWorld(*common.opened(scenario, actions, **options))
        self._seeds, self._agents = common.Seeds(), sum(team.size for team in world.teams)
        self.render_mode, self.boats = common.checked_mode(render_mode), world.task.layout.boats.number
        self.observation_space, self.action_space, self.state_space = _spaces(world.task, world.teams)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        observation = self._world.reset(self._seeds.next(seed))
        super().reset(seed=None if seed is None else int(seed))
        return _joined(observation), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        stepped = self._world.step(common.checked_actions(action, (self._agents, 2)))
        info = _each_agents(self._world.teams, stepped.reward, stepped.acted) | stepped.verdict()
        reward = float(common.team_reward(stepped.reward[0], stepped.acted[0]))
        return _joined(stepped.observation), reward, bool(stepped.terminated), bool(stepped.truncated), info

    def state(self) -> np.ndarray:
        return self._world.truth().flat()[0]

    def render(self) -> Any:
        return self._world.pixels() if self.render_mode else None


class TeamVectorEnv(VectorEnv):
    """Many worlds in one compiled step. A world that ends starts again in that step, or with `NextStep` in the next."""

    metadata = {**common.METADATA, "autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int,
        scenario: Source = "encircle-6v2",
        actions: BoatActions = "thrust",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **options: Any,
    ) -> None:
        if (mode := str(getattr(autoreset_mode, "value", autoreset_mode))) not in _MODES:
            raise unknown("autoreset_mode", mode, _MODES)
        self.metadata = {**common.METADATA, "autoreset_mode": _MODES[mode]}
        self._one_device, self._scenario = common.opened(scenario, actions, **options)
        self._teams = inner(self._one_device).teams()
        self.render_mode, self.boats = common.checked_mode(render_mode), self._scenario.boats.count
        self.num_envs = checked_worlds(num_envs, self._scenario)
        spaces = _spaces(inner(self._one_device).task, self._teams)
        self.single_observation_space, self.single_action_space, self.single_state_space = spaces
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._seeds = common.Seeds()
        self._state: Any = None

    @functools.cached_property
    def _env(self) -> Env:
        waits = self.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
        return Env.of(self._one_device, self.num_envs, flat=True, waits=waits)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """`seed` may be a list, with a seed or None for each world."""
        if options and "reset_mask" in options:
            if seed is not None:
                raise InputError("a reset_mask takes no seed: its worlds begin their next episodes")
            self._state, observation = self._env.restart(common.started(self._state), options["reset_mask"])
        elif np.ndim(seed):
            self._state, observation = self._env.reset([self._seeds.next(own) for own in seed])
        else:
            self._state, observation = self._env.reset(self._seeds.next(seed))
            super().reset(seed=None if seed is None else int(seed))
        return _joined(each_side(observation)), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        actions = common.checked_actions(actions, (self.num_envs, sum(team.size for team in self._teams), 2))
        self._state, step = self._env.step(common.started(self._state), common.by_side(actions, self._teams))
        rewards, active = ([*map(np.array, each_side(part))] for part in (step.reward, step.active))
        terminated, truncated = np.array(step.terminated), np.array(step.truncated)
        info = _where(np.ones(self.num_envs, bool), **_each_agents(self._teams, rewards, active))
        if (ended := terminated | truncated).any():
            info |= self._endings(step, ended)
        reward = common.team_reward(rewards[0], active[0])
        return _joined(each_side(step.observation)), reward, terminated, truncated, info

    def state(self) -> np.ndarray:
        return self._truth().flat()

    def render(self) -> Any:
        if not self.render_mode:
            return None
        truth = self._truth()
        return tuple(truth.pixels(self._scenario, world) for world in range(self.num_envs))

    def _endings(self, step: Any, ended: np.ndarray) -> Info:
        ending = jax.tree.map(np.array, step.ending)
        verdicts = _where(ended, is_success=ending.success, ringed=ending.ringed, time_s=ending.time_s)
        if self._env.waits:
            return verdicts
        final, last = np.full(self.num_envs, None), _joined(each_side(step.final_observation))
        for world in np.flatnonzero(ended):
            final[world] = last[world]
        return _where(ended, final_obs=final, final_info=verdicts)

    def _truth(self) -> Truth:
        by_shard = _truth_by_shard(self._env.task.physics, common.started(self._state).env.sim)
        return unsharded(by_shard, axis=0)


_truth_by_shard = Program(jax.vmap(Truth.of, (None, 0)))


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
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    **options: Any,
) -> TeamVectorEnv:
    """A Gymnasium vector environment. `options` are those of `seacordon.make`."""
    return TeamVectorEnv(worlds, scenario, actions, render_mode, autoreset_mode, **options)
