"""Networks that take any leading batch axes, so that each layer is one matrix product."""

from __future__ import annotations

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from seacordon.storage.tensors import stored_as

ACTIVATIONS = {"tanh": jnp.tanh, "relu": lambda sums: jnp.maximum(sums, 0.0)}


class Dense(eqx.Module):
    weight: Float[Array, "outputs inputs"] = eqx.field(metadata=stored_as("weight"))
    bias: Float[Array, " outputs"] = eqx.field(metadata=stored_as("bias"))

    @staticmethod
    def new(key: Array, inputs: int, outputs: int, scale: float = 1.0) -> Dense:
        """At a `scale` of 1 the layer keeps the signal's variance."""
        bound = scale * (3 / inputs) ** 0.5
        return Dense(jax.random.uniform(key, (outputs, inputs), minval=-bound, maxval=bound), jnp.zeros(outputs))

    def __call__(self, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        return (inputs.reshape(-1, inputs.shape[-1]) @ self.weight.T + self.bias).reshape(*inputs.shape[:-1], -1)


class MLP(eqx.Module):
    layers: tuple[Dense, ...] = eqx.field(metadata=stored_as("layers"))
    activation: str = eqx.field(static=True)

    @staticmethod
    def new(key: Array, sizes: Sequence[int], last_scale: float = 1.0, activation: str = "tanh") -> MLP:
        keys, scales = jax.random.split(key, len(sizes) - 1), [1.0] * (len(sizes) - 2) + [last_scale]
        return MLP(tuple(map(Dense.new, keys, sizes, sizes[1:], scales)), activation)

    def widths(self) -> list[int]:
        """Of the hidden layers."""
        return [layer.bias.shape[-1] for layer in self.layers[:-1]]

    def __call__(self, inputs: Array, context: Array | None = None) -> Array:
        """`context` is added to the first layer's sums."""
        sums = self.layers[0](inputs)
        if context is not None:
            sums += context
        for layer in self.layers[1:]:
            sums = layer(ACTIVATIONS[self.activation](sums))
        return sums
