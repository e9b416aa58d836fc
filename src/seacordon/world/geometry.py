"""Plane vectors and angles, written so that XLA vectorises them across worlds."""

from __future__ import annotations

import functools
import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.world.batch import once, reduce_sum

Number = Array | float
TURN = 2 * math.pi


class Vec(eqx.Module):
    """Vectors in the plane, as two arrays of one shape. `Float[Vec, "boat world"]` gives that shape."""

    x: Array
    y: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return jnp.broadcast_shapes(self.x.shape, self.y.shape)

    @property
    def dtype(self) -> Any:
        return self.x.dtype

    @staticmethod
    def at_angle(angle: Number) -> Vec:
        return once(Vec(jnp.cos(angle), jnp.sin(angle)))  # scalar library calls, which XLA takes to be cheap

    @staticmethod
    def zeros(shape: tuple[int, ...]) -> Vec:
        return Vec(jnp.zeros(shape), jnp.zeros(shape))

    def __add__(self, other: Vec) -> Vec:
        return Vec(self.x + other.x, self.y + other.y)

    def __sub__(self, other: Vec) -> Vec:
        return Vec(self.x - other.x, self.y - other.y)

    def __neg__(self) -> Vec:
        return Vec(-self.x, -self.y)

    def __mul__(self, factor: Number) -> Vec:
        return Vec(self.x * factor, self.y * factor)

    def __truediv__(self, divisor: Number) -> Vec:
        return self * (1 / divisor)

    def __getitem__(self, index: Any) -> Vec:
        return Vec(self.x[index], self.y[index])

    def dot(self, other: Vec) -> Array:
        return self.x * other.x + self.y * other.y

    def cross(self, other: Vec) -> Array:
        return self.x * other.y - self.y * other.x

    def length(self) -> Array:
        """Never quite zero, so that directions and gradients stay finite."""
        return jnp.sqrt(self.dot(self) + 1e-12)

    def unit(self) -> Vec:
        return self / self.length()

    def left(self) -> Vec:
        """Turned a quarter anticlockwise."""
        return Vec(-self.y, self.x)

    def capped(self, longest: Number) -> Vec:
        whole = once(self)
        return whole * jnp.minimum(1.0, longest / whole.length())

    def in_frame(self, axis: Vec) -> Vec:
        """Components along the unit vector `axis`, and to its left."""
        return Vec(axis.dot(self), axis.cross(self))

    def from_frame(self, axis: Vec) -> Vec:
        return axis * self.x + axis.left() * self.y

    @jax.jit
    def angle(self) -> Array:
        """atan2(y, x) within 1e-6 rad. XLA's own is a scalar library call, twenty times slower on a CPU."""
        x, y = jnp.abs(self.x), jnp.abs(self.y)
        octant = arctan_series(jnp.minimum(x, y) / jnp.maximum(jnp.maximum(x, y), 1e-12))
        quadrant = jnp.where(y > x, TURN / 4 - octant, octant)
        half = jnp.where(self.x < 0, TURN / 2 - quadrant, quadrant)
        return jnp.where(self.y < 0, -half, half)

    def stacked(self) -> Array:
        return jnp.stack(jnp.broadcast_arrays(self.x, self.y), axis=-1)


# arctan(t)/t on [0, 1] in powers of t², highest first (Abramowitz and Stegun 4.4.49).
_ARCTAN_SERIES: tuple[Any, ...] = (
    0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393,
    -0.1420889944, 0.1999355085, -0.3333314528, 1.0,
)  # fmt: skip


@jax.custom_jvp  # which also keeps it whole in a traced program, so that export can use ONNX's own arctangent
def arctan_series(ratio: Array) -> Array:
    square = ratio * ratio
    return ratio * functools.reduce(lambda sum_, term: sum_ * square + term, _ARCTAN_SERIES[1:], _ARCTAN_SERIES[0])


arctan_series.defjvps(lambda change, _, ratio: change / (1 + ratio * ratio))


def wrap(angle: Array) -> Array:
    """The same angle in [-π, π]."""
    return angle - TURN * jnp.round(angle / TURN)


def vec_sum(vectors: Vec) -> Vec:
    return Vec(reduce_sum(vectors.x), reduce_sum(vectors.y))


def speed_along(direction: Vec, carried: Vec, top_speed: Number) -> Array:
    """The largest s >= 0 for which |carried + s direction| <= top_speed, or the s that comes nearest."""
    spare = jnp.maximum(top_speed**2 - direction.cross(carried) ** 2, 1e-6)
    return jnp.maximum(jnp.sqrt(spare) - direction.dot(carried), 0.0)


def cpa_time(offset: Vec, velocity: Vec, horizon: Number = 1.0) -> Array:
    """The time of the closest point of approach, t = -p·v / v·v, within [0, `horizon`]. NumPy arrays work too.

    With a whole move in place of a velocity, it is the share of the way along that segment.
    """
    return (-offset.dot(velocity) / (velocity.dot(velocity) + 1e-6)).clip(0.0, horizon)
