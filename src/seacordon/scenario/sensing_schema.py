"""The settings of sensors and radio links. Every default is perfect, so that each setting adds one fault."""

from __future__ import annotations

import math
from typing import Annotated

from pydantic import Field

from seacordon.scenario.fields import Only, Positive, Settings, Share, Size, Span, Speed


class SensorSettings(Settings):
    position_noise_m: Annotated[float, Field(ge=0, le=100)] = 0.0
    heading_noise_deg: Annotated[float, Field(ge=0, le=45)] = 0.0
    turn_noise_deg_s: Annotated[float, Field(ge=0, le=45)] = 0.0
    speed_noise_m_s: Speed = 0.0
    range_m: Positive | None = None
    lookout_m: Size = 30.0
    dropout: Share = 0.0
    dropout_s: Annotated[
        float, Field(ge=0.01, le=1000), Only("when sensors.dropout is above 0", lambda s: s.sensors.dropout > 0)
    ] = 1.0
    agility: Annotated[float, Field(ge=0.1, le=100)] | None = None


class LinkSettings(Settings):
    delay_s: Span[Size] = (0.0, 0.0)
    loss: Share = 0.0
    range_m: Positive | None = None
    relays: Annotated[
        int, Field(ge=0, le=2), Only("when links.range_m is set", lambda s: s.links.range_m is not None)
    ] = 2
    urgent_m: Annotated[Size, Only("when links.loss is above 0", lambda s: s.links.loss > 0)] = 20.0
    cache_s: Positive = 30.0
    centre: bool = True

    def longest_delay_s(self) -> float:
        return self.delay_s[1] * (1 if self.range_m is None else 2)

    def delay_steps(self, step_s: float) -> int:
        return max(math.ceil(self.longest_delay_s() / step_s - 1e-6), 1)
