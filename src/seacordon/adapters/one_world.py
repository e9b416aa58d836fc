"""One world, stepped from Python by a single cheap call."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from seacordon.adapters.common import by_side
from seacordon.adapters.packing import Packed, Packing
from seacordon.adapters.truth import Truth
from seacordon.errors import InputError
from seacordon.learning.sharded_env import each_side, inner
from seacordon.learning.wrappers import ActionRepeat, AutoReset
from seacordon.plugins.calling import raise_faults
from seacordon.plugins.plugin import plugins_in
from seacordon.programs import Program
from seacordon.runtime import refuse_a_fork
from seacordon.scenario.schema import Scenario


class WorldStep(NamedTuple):
    """The first four are lists, with an array for each side whose rows are its agents."""

    observation: Any
    reward: Any
    acted: Any
    working: Any  # after the step
    terminated: Any
    truncated: Any
    success: Any
    ringed: Any
    time_s: Any

    def verdict(self) -> dict[str, Any]:
        """The `info` of an episode's last step, and of no other."""
        if not (self.terminated or self.truncated):
            return {}
        return {"is_success": bool(self.success), "ringed": bool(self.ringed), "time_s": float(self.time_s)}


@functools.lru_cache(maxsize=16)
class _Programs:
    """Compiled once for environments of one structure. The packings of results are learned while they are traced."""

    def __init__(self, env: Packing) -> None:
        self.state: Packing
        self.stepped: Packing

        @Program
        def reset(packed: Packed, seed: Any) -> tuple[Packed, Any]:
            first, observation = AutoReset(env.unpack(packed)).reset(seed, jnp.arange(1))
            self.state = Packing.of(first.env)
            return self.state.pack(first.env, jnp), _of_world(observation)

        @Program
        def step(packed: Packed, state: Packed, actions: Any) -> tuple[Packed, Packed]:
            unpacked = env.unpack(packed)
            teams, physics = inner(unpacked).teams(), inner(unpacked).task.physics
            after, step = unpacked.step(self.state.unpack(state), by_side(actions[None], teams))
            afloat = after.sim.world.working(physics)[:, 0]
            working = [afloat if team.side == "boats" else jnp.ones(team.size, bool) for team in teams]
            flags = step.terminated, step.truncated, step.ending.success, step.ending.ringed, step.ending.time_s
            observation, reward, acted = map(_of_world, (step.observation, step.reward, step.active))
            stepped = WorldStep(observation, reward, acted, working, *(flag[0] for flag in flags))
            self.stepped = Packing.of(stepped)
            return self.state.pack(after, jnp), self.stepped.pack(stepped, jnp)

        @Program
        def truth(packed: Packed, state: Packed) -> Truth:
            return Truth.of(inner(env.unpack(packed)).task.physics, self.state.unpack(state).sim)

        self.reset, self.step, self.truth = reset, step, truth


def _of_world(value: Any) -> list[Any]:
    return [side[0] for side in each_side(value)]


class OneWorld:
    """It stays at an episode's last state until it is reset."""

    def __init__(self, env: ActionRepeat, scenario: Scenario) -> None:
        self._env, self._scenario, self._plugins = env, scenario, plugins_in(env)
        self.task, self.teams = inner(env).task, inner(env).teams()
        self._programs = _Programs(Packing.of(env))
        self._state: Packed | None = None
        self._running = False

    @functools.cached_property
    def _packed(self) -> Packed:
        return jax.device_put(Packing.of(self._env).pack(self._env, np))

    def __getstate__(self) -> tuple[Any, ...]:
        """Without the compiled programs, which cannot be pickled."""
        return self._env, self._scenario, jax.device_get(self._state), self._running

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        env, scenario, state, running = saved
        OneWorld.__init__(self, env, scenario)
        if state is not None:
            self._programs.reset(self._packed, np.uint32(0))  # which finds the state's packing
        self._state, self._running = state, running

    def reset(self, seed: int) -> list[np.ndarray]:
        refuse_a_fork()
        self._state, observation = self._programs.reset(self._packed, np.uint32(seed))
        raise_faults(self._plugins, observation)
        self._running = True
        return [*map(np.array, observation)]

    def step(self, actions: np.ndarray) -> WorldStep:
        if not self._running:
            raise InputError("no episode is under way: call reset() first")
        refuse_a_fork()
        self._state, packed = self._programs.step(self._packed, self._state, actions)
        raise_faults(self._plugins, packed)
        stepped: WorldStep = self._programs.stepped.unpack(tuple(map(np.array, packed)))
        self._running = not (stepped.terminated or stepped.truncated)
        return stepped

    def truth(self) -> Truth:
        if self._state is None:
            raise InputError("there is no state yet: call reset() first")
        return self._programs.truth(self._packed, self._state)

    def pixels(self) -> np.ndarray:
        return self.truth().pixels(self._scenario, 0)
