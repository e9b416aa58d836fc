"""ArduPilot's parameters for a simulated boat, and the wiring from its two outputs to the hull."""

import math
from typing import Any, NamedTuple

import numpy as np

from seacordon.world.hull import Hull
from seacordon.world.outside_autopilot import MOST_ASYMMETRY, tuning
from seacordon.world.state import Physics
from seacordon.world.waves import GRAVITY

STOPPED_US, SPAN_US = 1500, 500


def limit_parameters(physics: Physics) -> dict[str, float]:
    assert physics.autopilot is not None
    limits: Any = physics.autopilot.limits
    parameters = {
        "WP_SPEED": limits.speed,
        "CRUISE_SPEED": limits.speed,
        "ATC_ACCEL_MAX": limits.acceleration,
        "ATC_DECEL_MAX": limits.deceleration,
        "ATC_STR_RAT_MAX": math.degrees(limits.turn_rate),
        "ATC_STR_ACC_MAX": math.degrees(limits.turn_acceleration),
        "ATC_TURN_MAX_G": limits.lateral_acceleration / GRAVITY,
        "ATC_STR_ANG_P": limits.heading_gain,
    }
    return {name: float(value) for name, value in parameters.items()}


class Wiring(NamedTuple):
    """Every hull is driven as a skid-steered boat. One with a rudder uses half the range for each of its controls."""

    twin: bool
    thrust: float  # for a throttle of 1 [N]
    moment: float  # for a steering of 1 [N m]
    asymmetry: float  # thrust ahead over thrust astern

    @staticmethod
    def of(hull: Hull) -> "Wiring":
        thrust, propellers = float(hull.max_thrust), hull.propellers
        if propellers is None or not propellers.twin:
            return Wiring(False, 2 * thrust, 2 * float(hull.max_moment), 1.0)
        asymmetry = thrust / max(float(propellers.max_astern), thrust / MOST_ASYMMETRY)
        return Wiring(True, thrust, float(propellers.arm) * thrust, max(asymmetry, 1.0))

    def inputs(self, port_us: int, starboard_us: int) -> tuple[float, float]:
        """A pulse width of 0 is no output."""
        shares = ((width - STOPPED_US) / SPAN_US if width else 0.0 for width in (port_us, starboard_us))
        port, starboard = (share / self.asymmetry if share < 0 else share for share in shares)
        return self.thrust * (port + starboard) / 2, self.moment * (starboard - port) / 2

    def parameters(self, hull: Hull) -> dict[str, float]:
        speed, turn = tuning(hull)
        throttle, steering = float(hull.max_thrust) / self.thrust, float(hull.max_moment) / self.moment
        reverses = hull.propellers is not None and hull.propellers.max_astern > 0
        parameters = {
            "FRAME_CLASS": 2,
            "SERVO1_FUNCTION": 73,
            "SERVO3_FUNCTION": 74,
            **{f"SERVO{n}_{end}": STOPPED_US + side * SPAN_US for n in "13" for end, side in (("MIN", -1), ("MAX", 1))},
            "MOT_THR_MAX": 100 * throttle,
            "MOT_SLEWRATE": 100 * throttle,
            "MOT_THST_ASYM": self.asymmetry,
            "MOT_STR_THR_MIX": 0.5 * self.twin,
            "ATC_BRAKE": reverses,
            "CRUISE_THROTTLE": 50 * throttle,
            "CRUISE_SPEED": 0.5 / speed.forward,
            "ATC_SPEED_P": throttle * speed.proportional,
            "ATC_SPEED_I": throttle * speed.integral,
            "ATC_SPEED_IMAX": throttle,
            "ATC_STR_RAT_FF": steering * turn.forward,
            "ATC_STR_RAT_P": steering * turn.proportional,
            "ATC_STR_RAT_I": steering * turn.integral,
            "ATC_STR_RAT_IMAX": steering,
        }
        return {name: float(np.asarray(value)) for name, value in parameters.items()}
