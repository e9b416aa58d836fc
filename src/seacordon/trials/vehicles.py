"""What is known of each MAVLink vehicle, from what it has sent."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from seacordon.formats.geodesy import LocalFrame
from seacordon.trials.mavlink import GUIDED, Station, dialect

STALE_S = 1.0
MODE_STALE_S, DEAF_S = 5.0, 4.0
LONGEST_DELAY_S = 2.0
CLOCK_DRIFT = 1e-3  # the most that a vehicle's clock is thought to lose on ours
REBOOT_S = 5.0  # a clock that goes back by more has started again
UNKNOWN_HEADING = 65535
NAVIGATION = dialect.MAV_SYS_STATUS_SENSOR_GPS | dialect.MAV_SYS_STATUS_AHRS
MODES = {0: "MANUAL", 1: "ACRO", 3: "STEERING", 4: "HOLD", 5: "LOITER", 10: "AUTO", 11: "RTL", GUIDED: "GUIDED"}


class Fix(NamedTuple):
    """Where a vessel was at `time`, on our clock. East and north in SI, and a heading anticlockwise from east."""

    time: float
    x: float
    y: float
    vx: float
    vy: float
    heading: float


class Vehicle:
    def __init__(self, station: Station, frame: LocalFrame) -> None:
        self.station, self._frame = station, frame
        self.fix: Fix | None = None
        self.turn_rate = 0.0
        self.mode, self.armed, self._beat_at = -1, False, -math.inf
        self.battery: int | None = None  # percent
        self.parameters: dict[str, float] = {}
        self.round_trips: deque[float] = deque(maxlen=25)
        self.delay_s = 0.0  # there and back, which four messages in five beat
        self._boot_s, self._booted_at, self._echoed_at = -math.inf, math.inf, -math.inf
        self._is_lost = False  # ArduPilot then goes on sending its last position

    def take(self, message: Any, now: float) -> bool:
        """Whether it was a new fix."""
        match message.get_type():
            case "GLOBAL_POSITION_INT":
                return self._take_fix(message, now)
            case "ATTITUDE":
                self.turn_rate = -message.yawspeed
            case "HEARTBEAT":
                self.armed = bool(message.base_mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED)
                self.mode, self._beat_at = message.custom_mode, now
            case "SYS_STATUS":
                self.battery = message.battery_remaining if message.battery_remaining >= 0 else None
                unhealthy = message.onboard_control_sensors_enabled & ~message.onboard_control_sensors_health
                self._is_lost = bool(unhealthy & NAVIGATION)
            case "PARAM_VALUE":
                self.parameters[message.param_id] = message.param_value
            case "TIMESYNC" if message.tc1 and 0 <= (round_trip := now - message.ts1 / 1e9) < 60:
                self._echoed_at = now
                self.round_trips.append(round_trip)
                self.delay_s = sorted(self.round_trips)[int(0.8 * (len(self.round_trips) - 1))]
        return False

    def _take_fix(self, message: Any, now: float) -> bool:
        """It is dated by the vehicle's own clock, so that one which was held up on its way is known to be old."""
        boot_s = message.time_boot_ms / 1e3
        if self._is_lost or not (message.lat or message.lon) or abs(message.lat) > 9e8 or abs(message.lon) > 18e8:
            return False
        if message.hdg == UNKNOWN_HEADING or self._boot_s - REBOOT_S < boot_s <= self._boot_s:
            return False
        drifted = self._booted_at + CLOCK_DRIFT * (boot_s - self._boot_s) if boot_s > self._boot_s else math.inf
        self._boot_s, self._booted_at = boot_s, min(drifted, now - boot_s)
        x, y = self._frame.to_metres(message.lon / 1e7, message.lat / 1e7).tolist()
        heading = math.radians(90 - message.hdg / 100)
        self.fix = Fix(self._booted_at + boot_s, x, y, message.vy / 100, message.vx / 100, heading)
        return True

    def age(self, now: float) -> float:
        return math.inf if self.fix is None else now - self.fix.time

    def is_guided(self) -> bool:
        """As last heard. Only such a boat is ever sent an order or a stop."""
        return self.mode == GUIDED and self.armed

    def trouble(self, now: float) -> str | None:
        """Why it cannot be steered now, as the end of a sentence."""
        if not self.station.link.wire.is_open:
            return "has lost its link"
        if self.age(now) > STALE_S:
            return "has lost its position" if self._is_lost else "is silent"
        if now - self._beat_at > MODE_STALE_S:
            return "does not report its mode"
        if not self.is_guided():
            return f"is in {self.mode_name()}" if self.armed else "is not armed"
        if not np.isfinite(self.turn_rate):
            return "reports a number that is not finite"
        if now - self._echoed_at > DEAF_S:
            return "does not answer"
        return f"takes over {LONGEST_DELAY_S:g} s to answer" if self.delay_s > LONGEST_DELAY_S else None

    def mode_name(self) -> str:
        return MODES.get(self.mode, f"mode {self.mode}")
