"""PettingZoo's parallel interface: each boat is an agent."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from seacordon.adapters import common
from seacordon.adapters.one_world import OneWorld
from seacordon.adapters.truth import Truth
from seacordon.errors import InputError, unknown
from seacordon.policies.policy import BoatActions
from seacordon.scenario.load import Source

ByAgent = dict[str, Any]


class BoatsEnv(ParallelEnv):
    """Agents are `boat_0`, `boat_1` and so on. A boat that is lost terminates alone."""

    metadata = {"name": "seacordon_v0", "is_parallelizable": True, **common.METADATA}

    def __init__(self, world: OneWorld, render_mode: str | None) -> None:
        self._world, self._random, self.render_mode = world, np.random.default_rng(), render_mode
        self.possible_agents = [f"boat_{boat}" for boat in range(world.env.boats)]
        self.agents: list[str] = []
        self._rows = {agent: boat for boat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: common.unbounded(world.env.features) for agent in self.possible_agents}
        self.action_spaces = {agent: common.action_box(2) for agent in self.possible_agents}
        self.state_space = common.unbounded(Truth.size(world.env.task))

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        observation = self._world.reset(common.episode_seed(seed, self._random))
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.agents = self.possible_agents[:]
        return dict(zip(self.agents, observation, strict=True)), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        rows = {agent: self._rows[agent] for agent in self.agents}
        for agent in actions.keys() - self._rows.keys():
            raise unknown("agent", str(agent), self._rows)
        joint = np.zeros((len(self._rows), 2), np.float32)
        for agent, row in rows.items():
            action: Any = actions.get(agent)
            if np.shape(action) != (2,):
                raise InputError(f"{agent} needs an action of two numbers, not {action!r}")
            joint[row] = action
        stepped = self._world.step(common.checked_actions(joint, joint.shape))
        rewards, verdict = stepped.reward.tolist(), stepped.verdict()
        ended, timed_out = (stepped.terminated | ~stepped.working).tolist(), bool(stepped.truncated)
        self.agents = [agent for agent, row in rows.items() if not (ended[row] or timed_out)]
        return (
            {agent: stepped.observation[row] for agent, row in rows.items()},
            {agent: rewards[row] for agent, row in rows.items()},
            {agent: ended[row] for agent, row in rows.items()},
            {agent: timed_out and not ended[row] for agent, row in rows.items()},
            {agent: verdict.copy() for agent in rows},
        )

    def state(self) -> np.ndarray:
        return self._world.truth().flat()[0]

    def render(self) -> np.ndarray | None:
        return self._world.pixels() if self.render_mode else None


def parallel_env(
    scenario: Source = "encircle-6v2",
    actions: BoatActions = "thrust",
    *,
    render_mode: str | None = None,
    **options: Any,
) -> BoatsEnv:
    """A PettingZoo environment of one world. `options` are those of `seacordon.make`."""
    return BoatsEnv(OneWorld(*common.opened(scenario, 1, actions, **options)), common.checked_mode(render_mode))
