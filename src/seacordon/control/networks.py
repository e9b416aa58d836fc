"""Networks that take any leading batch axes, so that each layer is one matrix product."""

from __future__ import annotations

import itertools

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array


def apply(layer: eqx.nn.Linear, inputs: Array) -> Array:
    assert layer.bias is not None
    return (inputs.reshape(-1, inputs.shape[-1]) @ layer.weight.T + layer.bias).reshape(*inputs.shape[:-1], -1)


class Perceptron(eqx.Module):
    layers: tuple[eqx.nn.Linear, ...]

    @staticmethod
    def new(key: Array, sizes: tuple[int, ...], last_scale: float = 1.0) -> Perceptron:
        """Weights keep the signal's variance from layer to layer; the last are scaled by `last_scale`."""
        layers = []
        for number, (inputs, outputs) in enumerate(itertools.pairwise(sizes), 2):
            layer = eqx.nn.Linear(inputs, outputs, key=jax.random.fold_in(key, number))
            scale = 3**0.5 * (last_scale if number == len(sizes) else 1.0)
            layers.append(eqx.tree_at(lambda l: (l.weight, l.bias), layer, (layer.weight * scale, jnp.zeros(outputs))))  # noqa: E741
        return Perceptron(tuple(layers))

    def __call__(self, inputs: Array) -> Array:
        for layer in self.layers[:-1]:
            inputs = jnp.tanh(apply(layer, inputs))
        return apply(self.layers[-1], inputs)
