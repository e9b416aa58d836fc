"""The settings of an autopilot that is not ours. The defaults are ArduPilot Rover's."""

import math
from typing import Annotated

from pydantic import Field

from seacordon.scenario.fields import Settings, Span
from seacordon.world.outside_autopilot import REACTION_S

LONGEST_DELAY_S = 5.0

Acceleration = Annotated[float, Field(ge=0.01, le=100)]
Turning = Annotated[float, Field(ge=1, le=1000)]


class AutopilotSettings(Settings):
    speed_m_s: Annotated[float, Field(ge=0.1, le=100)] | None = None
    """The greatest speed over ground (`WP_SPEED`). Unset: the hull's cruise speed."""
    acceleration_m_s2: Acceleration = 1.0
    """`ATC_ACCEL_MAX`."""
    deceleration_m_s2: Acceleration = 1.0
    """`ATC_DECEL_MAX`."""
    turn_rate_deg_s: Turning = 120.0
    """`ATC_STR_RAT_MAX`."""
    turn_acceleration_deg_s2: Turning = 120.0
    """`ATC_STR_ACC_MAX`."""
    turn_g: Annotated[float, Field(ge=0.01, le=10)] = 0.6
    """The greatest lateral acceleration (`ATC_TURN_MAX_G`)."""
    heading_gain_per_s: Annotated[float, Field(ge=0.1, le=10)] = 2.0
    """Rate of turn for each unit of heading error (`ATC_STR_ANG_P`)."""
    delay_s: Span[Annotated[float, Field(ge=0, le=LONGEST_DELAY_S)]] = (0.2, 0.2)
    """Of the link, from a boat's report until the answer reaches it. Drawn for each episode."""
    compass_error_deg: Annotated[float, Field(ge=0, le=30)] = 2.0
    """Standard deviation of each boat's steady compass error."""

    def delay_steps(self, step_s: float) -> int:
        return math.ceil((self.delay_s[1] + REACTION_S) / step_s - 1e-6)
