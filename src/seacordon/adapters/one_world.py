"""One world, stepped from Python by a single cheap call."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from seacordon.adapters.packing import Packed, Packing
from seacordon.adapters.truth import Truth
from seacordon.errors import InputError
from seacordon.learning.sharded_env import Env
from seacordon.learning.wrappers import AutoReset
from seacordon.plugins.calling import raise_faults
from seacordon.scenario.schema import Scenario


class WorldStep(NamedTuple):
    """Rows are boats."""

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

        @jax.jit
        def reset(packed: Packed, seed: Any) -> tuple[Packed, Any]:
            first, observation = AutoReset(env.unpack(packed)).reset(seed, jnp.arange(1))
            self.state = Packing.of(first.env)
            return self.state.pack(first.env, jnp), observation[0]

        @jax.jit
        def step(packed: Packed, state: Packed, actions: Any) -> tuple[Packed, Packed]:
            unpacked = env.unpack(packed)
            after, step = unpacked.step(self.state.unpack(state), actions[None])
            working, ending = after.sim.world.working(unpacked.env.task.physics).T, step.ending
            flags = step.terminated, step.truncated, ending.success, ending.ringed, ending.time_s
            stepped = WorldStep(*(part[0] for part in (step.observation, step.reward, step.active, working, *flags)))
            self.stepped = Packing.of(stepped)
            return self.state.pack(after, jnp), self.stepped.pack(stepped, jnp)

        @jax.jit
        def truth(packed: Packed, state: Packed) -> Truth:
            return Truth.of(env.unpack(packed).env.task.physics, self.state.unpack(state).sim)

        self.reset, self.step, self.truth = reset, step, truth


class OneWorld:
    """It stays at an episode's last state until it is reset."""

    def __init__(self, env: Env, scenario: Scenario) -> None:
        self.env, self._scenario, packing = env, scenario, Packing.of(env.env)
        self._programs = _Programs(packing)
        self._env = jax.device_put(packing.pack(env.env, np))
        self._state: Packed | None = None
        self._running = False

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts before any reset, since compiled programs cannot be pickled."""
        return {"env": self.env, "scenario": self._scenario}

    def __setstate__(self, state: dict[str, Any]) -> None:
        OneWorld.__init__(self, **state)

    def reset(self, seed: np.uint32) -> np.ndarray:
        self._state, observation = self._programs.reset(self._env, seed)
        raise_faults(self.env.plugins, observation)
        self._running = True
        return np.array(observation)

    def step(self, actions: np.ndarray) -> WorldStep:
        if not self._running:
            raise InputError("no episode is under way: call reset() first")
        self._state, packed = self._programs.step(self._env, self._state, actions)
        raise_faults(self.env.plugins, packed)
        stepped: WorldStep = self._programs.stepped.unpack(tuple(map(np.array, packed)))
        self._running = not (stepped.terminated or stepped.truncated)
        return stepped

    def truth(self) -> Truth:
        if self._state is None:
            raise InputError("there is no state yet: call reset() first")
        return self._programs.truth(self._env, self._state)

    def pixels(self) -> np.ndarray:
        return self.truth().pixels(self._scenario, 0)
