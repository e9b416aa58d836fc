"""Wind and current as fields."""

import abc

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.world.geometry import TURN, Number, Vec
from seacordon.world.noise import Stream


class AbstractWeather(eqx.Module):
    @abc.abstractmethod
    def at(self, position: Vec, time: Array, stream: Stream) -> tuple[Vec, Vec]:
        """The velocities of the air and of the water [m/s]. `stream` is the episode's."""


class CellWeather(AbstractWeather):
    """The interception paper's field: each square cell draws one of 8 directions and a speed, for a whole episode."""

    cell_m: Number
    wind_m_s: tuple[Number, Number]
    current_m_s: tuple[Number, Number]

    def at(self, position: Vec, time: Array, stream: Stream) -> tuple[Vec, Vec]:
        column, row = (jnp.floor(along / self.cell_m).astype(jnp.int32) for along in (position.x, position.y))
        draws = stream.fork("weather", column, row).uniform((4,))

        def flow(direction: Array, share: Array, speeds: tuple[Number, Number]) -> Vec:
            return Vec.at_angle(jnp.floor(8 * direction) * (TURN / 8)) * (speeds[0] + share * (speeds[1] - speeds[0]))

        return flow(draws[0], draws[1], self.wind_m_s), flow(draws[2], draws[3], self.current_m_s)
