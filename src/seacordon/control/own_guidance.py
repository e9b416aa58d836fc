"""A user's controller as guidance: compiled with the engine if it is JAX, and otherwise called between steps."""

import abc
from collections.abc import Callable
from typing import Any, Literal

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.control import calling
from seacordon.control.guidance import AbstractGuidance, Command
from seacordon.control.policy import Actions, command_of
from seacordon.control.views import BoatPicture, boat_picture, boat_setup
from seacordon.errors import InputError
from seacordon.parts import Part, UnfitError
from seacordon.sensing.picture import Picture, Setup
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.noise import Stream

NOT_FINITE = "returned a command that is NaN or infinite"
_COMMAND = "a velocity [east, north] or seacordon.Inputs(thrust, moment)"

Meaning = Literal["m/s", "newtons"] | Actions
When = Callable[[int, int], str]  # a moment in words, for a boat and a world


class Given(AbstractGuidance):
    """Commands `[2, boat, world]` that were decided outside the compiled step. Its memory holds the boats' keys."""

    values: Any = None
    meaning: Meaning = eqx.field(static=True, default="m/s")

    def init(self, key: Stream, setup: Setup) -> Array:
        return calling.keys_of(key)

    def act(self, memory: Array, picture: Picture) -> tuple[Array, Command]:
        if self.meaning == "m/s" or self.meaning == "newtons":
            return memory, (Vec if self.meaning == "m/s" else Inputs)(*self.values)
        return memory, command_of(self.meaning, jnp.moveaxis(self.values, 0, -1), picture)


class AbstractHosted(AbstractGuidance):
    """Guidance that runs in Python, between compiled steps, and so can do anything that Python can."""

    @abc.abstractmethod
    def view(self, picture: Picture) -> Any:
        """What `decide` is to be given: arrays that end in `[boat, world]`. This part is compiled."""

    @abc.abstractmethod
    def decide(self, memories: dict[Any, Any], view: Any, keys: np.ndarray, live: np.ndarray, when: When) -> Given:
        """Commands for the boats that are `live`. `memories` starts empty with each batch of episodes."""

    def act(self, memory: Any, picture: Picture) -> tuple[Any, Command]:
        raise InputError("a controller that runs in Python cannot be compiled")


def _command(command: Any, arrays: Any) -> tuple[Any, Meaning]:
    if isinstance(command, Inputs):
        return calling.as_numbers((command.thrust, command.moment), (2,), _COMMAND, arrays), "newtons"
    return calling.as_numbers(command, (2,), _COMMAND, arrays), "m/s"


class PythonGuidance(AbstractHosted):
    part: Part = eqx.field(static=True)

    def view(self, picture: Picture) -> BoatPicture:
        return boat_picture(picture)

    def decide(self, memories: dict[Any, Any], view: Any, keys: np.ndarray, live: np.ndarray, when: When) -> Given:
        part, values = self.part, np.zeros((2, *live.shape), np.float32)
        for (boat, world), picture in zip(np.argwhere(live).tolist(), calling.one_by_one(view, live), strict=True):
            try:
                if (boat, world) not in memories:
                    memories[boat, world] = part.init(keys[:, boat, world], picture.setup)
                memories[boat, world], command = part.act(memories[boat, world], picture)
                values[:, boat, world], meaning = _command(command, np)
                if memories.setdefault("meaning", meaning) != meaning:
                    raise UnfitError("mixed velocities with thrust and moment. Give one kind of command throughout.")
            except Exception as error:
                raise part.blame(error, when(boat, world))  # noqa: B904  (blame sets the cause)
        if not np.isfinite(values).all():
            raise part.blame(UnfitError(NOT_FINITE), when(*np.argwhere(~np.isfinite(values))[0, 1:]))
        return Given(values, memories.get("meaning", "m/s"))


class OwnMemory(eqx.Module):
    kept: Any
    failed_at: Array  # when the boat's command was first not finite


class OwnGuidance(AbstractGuidance):
    part: Part = eqx.field(static=True)

    def suited(self, picture: Picture) -> AbstractGuidance:
        """Itself if the user's code is JAX, and otherwise its Python form. `picture` gives the shapes."""
        view = calling.made_up(eqx.filter_eval_shape(boat_picture, picture), 2)

        def first_call(key: Any, picture: BoatPicture) -> Any:
            return self.part.act(self.part.init(key, picture.setup), picture)

        return self if calling.is_jax(first_call, (np.zeros(2, np.uint32), view)) else PythonGuidance(self.part)

    def init(self, key: Stream, setup: Setup) -> OwnMemory:
        def one(key: Array, setup: Any) -> Any:
            return calling.first_memory(self.part.init(key, setup), jnp)

        batch = key.low.shape
        return OwnMemory(self._each(one, calling.keys_of(key), boat_setup(setup, batch)), jnp.full(batch, NEVER, "f4"))

    def act(self, memory: OwnMemory, picture: Picture) -> tuple[OwnMemory, Command]:
        def one(before: Any, picture: BoatPicture) -> tuple[Any, Given]:
            kept, command = self.part.act(before, picture)
            values, meaning = _command(command, jnp)
            return calling.next_memory(kept, before, jnp), Given(values.astype(jnp.float32), meaning)

        kept, given = self._each(one, memory.kept, boat_picture(picture))
        finite = jnp.isfinite(given.values).all(axis=0)
        failed_at = jnp.minimum(memory.failed_at, jnp.where(finite, NEVER, picture.time))
        _, command = Given(jnp.where(finite, given.values, 0.0), given.meaning).act(failed_at, picture)
        return OwnMemory(kept, failed_at), command

    def _each(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return calling.vmapped(function, 2)(*arguments)
        except UnfitError as error:
            raise self.part.blame(error, "at its first call") from None
