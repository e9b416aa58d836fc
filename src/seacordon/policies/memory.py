"""A memory beside an MLP."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.policies.networks import MLP, Dense
from seacordon.policies.recurrent import Lstm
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
