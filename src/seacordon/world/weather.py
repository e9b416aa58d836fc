"""Wind and current as fields."""

import abc
import math

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.world.batch import once
from seacordon.world.geometry import Number, Vec
from seacordon.world.rng import Rng


class AbstractWeather(eqx.Module):
    @abc.abstractmethod
    def at(self, position: Vec, time: Array, rng: Rng) -> tuple[Vec, Vec]:
        """The velocities of the air and of the water [m/s]. `rng` is the episode's."""


class CellWeather(AbstractWeather):
    """The interception paper's field: each square cell draws one of 8 directions and a speed, for a whole episode."""

    cell_m: Number
    wind_m_s: tuple[Number, Number]
    current_m_s: tuple[Number, Number]

    def at(self, position: Vec, time: Array, rng: Rng) -> tuple[Vec, Vec]:
        column, row = (jnp.floor(along / self.cell_m).astype(jnp.int32) for along in (position.x, position.y))
        draws = rng.fork("weather", column, row).uniform((4,))

        def flow(direction: Array, share: Array, speeds: tuple[Number, Number]) -> Vec:
            return _compass_point(jnp.floor(8 * direction)) * (speeds[0] + share * (speeds[1] - speeds[0]))

        return once((flow(draws[0], draws[1], self.wind_m_s), flow(draws[2], draws[3], self.current_m_s)))


def _compass_point(eighths: Array) -> Vec:
    """The unit vector 0 to 7 eighths of a turn from east, without trigonometry."""
    east = jnp.clip(jnp.abs(eighths - 4) - 2, -1.0, 1.0)
    north = jnp.sign(eighths * (4 - eighths))
    return Vec(east, north) * jnp.where(east * north == 0, 1.0, math.sqrt(0.5))
