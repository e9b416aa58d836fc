"""A user's controller as guidance. One in Python is called between compiled steps, so nothing recompiles."""

import abc
from typing import Any, Literal

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from seacordon.control.guidance import AbstractGuidance, Command
from seacordon.plugins import calling
from seacordon.plugins.calling import When
from seacordon.plugins.plugin import AbstractPluginStage, Plugin, UnfitError
from seacordon.plugins.views import BoatPicture, BoatSetup, boat_picture, boat_setup
from seacordon.policies.policy import Actions, command_of
from seacordon.sensing.picture import Picture, Setup
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.rng import Rng

NOT_FINITE = calling.not_finite("a command")
_COMMAND = "a velocity [east, north] or seacordon.Inputs(thrust, moment)"
Meaning = Literal["m/s", "newtons"] | Actions


class Given(AbstractGuidance):
    """Commands `[2, boat, world]` that were decided outside the compiled step."""

    values: Any = None
    meaning: Meaning = eqx.field(static=True, default="m/s")

    def act(self, memory: None, picture: Picture) -> tuple[None, Command]:
        if self.meaning == "m/s" or self.meaning == "newtons":
            return memory, (Vec if self.meaning == "m/s" else Inputs)(*self.values)
        return memory, command_of(self.meaning, jnp.moveaxis(self.values, 0, -1), picture)


def _command(command: Any, arrays: Any) -> tuple[Any, Meaning]:
    if isinstance(command, Inputs):
        return calling.as_numbers((command.thrust, command.moment), (2,), _COMMAND, arrays), "newtons"
    return calling.as_numbers(command, (2,), _COMMAND, arrays), "m/s"


class AbstractPluginGuidance(AbstractGuidance, AbstractPluginStage):
    """Unless its plugin is traced, it runs in Python through `view` and `decide`."""

    @abc.abstractmethod
    def view(self, picture: Picture) -> Any:
        """What `decide` is to be given: arrays that end in `[boat, world]`. This much is compiled."""

    @abc.abstractmethod
    def decide(self, memories: dict[Any, Any], view: Any, keys: np.ndarray, live: np.ndarray, when: When) -> Given:
        """Commands for the boats that are `live`. `memories` starts empty with each batch of episodes."""


class TracedMemory(eqx.Module):
    kept: Any
    # When the boat's command was first not finite. A callback to report that would keep the program out of the cache.
    failed_at: Float[Array, "boat world"]


class PluginGuidance(AbstractPluginGuidance):
    plugin: Plugin = eqx.field(static=True)

    def view(self, picture: Picture) -> BoatPicture:
        return boat_picture(picture)

    def decide(self, memories: dict[Any, Any], view: Any, keys: np.ndarray, live: np.ndarray, when: When) -> Given:
        """If the very first call shows the code to be JAX, no other is made, and the commands mean nothing."""
        plugin, values = self.plugin, np.zeros((2, *live.shape), np.float32)

        def act(index: tuple[int, int], key: np.ndarray, picture: BoatPicture) -> Any:
            if plugin.traced is None:
                _, memories[index], command = calling.first_call(plugin, (key, picture.setup), picture)
            else:
                before = memories[index] if index in memories else plugin.init(key, picture.setup)
                memories[index], command = plugin.act(before, picture)
            if plugin.traced:
                return None
            numbers, meaning = _command(command, np)
            if memories.setdefault("meaning", meaning) != meaning:
                raise UnfitError("mixed velocities with thrust and moment. Give one kind of command throughout.")
            return numbers

        for index, numbers in calling.in_python(plugin, act, (keys, view), live, when):
            if plugin.traced:
                break
            values[:, *index] = numbers
        return Given(values, memories.get("meaning", "m/s"))

    def init(self, key: Rng, setup: Setup) -> TracedMemory:
        def init(arrays: Any, key: Array, setup: BoatSetup) -> Any:
            return calling.initial_memory(self.plugin.init(key, setup), arrays)

        batch = key.low.shape
        kept = calling.traced(self.plugin, init, (calling.keys_of(key), boat_setup(setup, batch)), 2)
        return TracedMemory(kept, jnp.full(batch, NEVER, "f4"))

    def act(self, memory: TracedMemory, picture: Picture) -> tuple[TracedMemory, Command]:
        def act(arrays: Any, before: Any, picture: BoatPicture) -> tuple[Any, Given]:
            kept, command = self.plugin.act(before, picture)
            values, meaning = _command(command, arrays)
            return calling.next_memory(kept, before, arrays), Given(values.astype(jnp.float32), meaning)

        kept, given = calling.traced(self.plugin, act, (memory.kept, boat_picture(picture)), 2)
        finite = jnp.isfinite(given.values).all(axis=0)
        failed_at = jnp.minimum(memory.failed_at, jnp.where(finite, NEVER, picture.time))
        _, command = Given(jnp.where(finite, given.values, 0.0), given.meaning).act(None, picture)
        return TracedMemory(kept, failed_at), command
