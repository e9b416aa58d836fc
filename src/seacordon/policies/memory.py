"""A memory beside an MLP, and the boats' policy that has one."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.control.guidance import Command
from seacordon.policies.networks import MLP, Dense
from seacordon.policies.policy import AbstractPolicy, AbstractStored, Actions, FeedForwardPolicy, command_of
from seacordon.policies.recurrent import Lstm
from seacordon.registry import FEATURES
from seacordon.sensing.picture import Picture
from seacordon.storage.tensors import stored_as


class Recall(eqx.Module):
    """An LSTM that reads a network's inputs, and whose output is added to that network's first layer."""

    lstm: Lstm = eqx.field(metadata=stored_as("lstm"))
    readout: Dense = eqx.field(metadata=stored_as("readout"))

    @staticmethod
    def new(key: Array, network: MLP, width: int, scale: float = 1.0) -> Recall:
        """At a `scale` of 0 the network acts as it does alone."""
        (lstm_key, readout_key), (sums, inputs) = jax.random.split(key), network.layers[0].weight.shape
        return Recall(Lstm.new(lstm_key, inputs, width, recurrent=True), Dense.new(readout_key, width, sums, scale))

    def width(self) -> int:
        return self.readout.weight.shape[-1]

    def first_memory(self, shape: tuple[int, ...]) -> Array:
        """`[memory, agent, world]`, as the simulator keeps it."""
        return jnp.zeros((self.lstm.memory_size, *shape))

    def act(self, network: MLP, memory: Array, features: Array) -> tuple[Array, Array]:
        """The new memory and the network's output, for `[agent, world, feature]`."""
        remembered, memory = self.lstm(features[None], jnp.moveaxis(memory, 0, -1))
        return jnp.moveaxis(memory, -1, 0), network(features, self.readout(remembered[0]))


class MemoryPolicy(AbstractPolicy):
    """One network for all boats, each of which has a memory of its own."""

    kind: ClassVar = "memory"
    network: MLP = eqx.field(metadata=stored_as("network"))
    recall: Recall = eqx.field(metadata=stored_as("recall"))
    features: str = eqx.field(static=True)
    actions: Actions = eqx.field(static=True)

    @classmethod
    def new(cls, key: Array, **design: Any) -> Self:
        network_key, recall_key = jax.random.split(key)
        plain = FeedForwardPolicy.new(network_key, **design)
        recall = Recall.new(recall_key, plain.network, design["memory"])
        return cls(plain.network, recall, plain.features, plain.actions)

    def design(self) -> dict[str, Any]:
        return FeedForwardPolicy(self.network, self.features, self.actions).design() | {"memory": self.recall.width()}

    def kind_of_action(self) -> Actions:
        return self.actions

    def first_memory(self, shape: tuple[int, ...]) -> Array:
        return self.recall.first_memory(shape)

    def decide(self, memory: Array, picture: Picture) -> tuple[Array, Command]:
        memory, action = self.recall.act(self.network, memory, FEATURES[self.features](picture))
        return memory, command_of(self.actions, action, picture)


PpoPolicy = FeedForwardPolicy | MemoryPolicy


def recall_of(policy: AbstractStored) -> Recall | None:
    return getattr(policy, "recall", None)
