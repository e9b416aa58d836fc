"""A stand-in for ArduPilot Rover: the simulator's model of its loops, behind as much MAVLink as the shore uses."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from seacordon.trials import mavlink
from seacordon.trials.mavlink import Codec, dialect
from seacordon.trials.reckoning import HELD_S
from seacordon.trials.rehearsal.parameters import limit_parameters
from seacordon.trials.rehearsal.script import TICK_S, Script
from seacordon.trials.rehearsal.sea import Sea
from seacordon.world.outside_autopilot import REACTION_S

HOLD = 4
STOP = (0.0, 0.0, True)


class StandIn:
    """Its pilot has armed it and put it in GUIDED."""

    def __init__(self, system: int, parameters: dict[str, float], key: bytes | None) -> None:
        self.mode, self._system, self._parameters = mavlink.GUIDED, system, parameters
        self._codec = Codec(system, dialect.MAV_COMP_ID_AUTOPILOT1, key)
        self._intervals, self._due = {dialect.MAVLINK_MSG_ID_HEARTBEAT: 1.0}, dict[int, float]()
        self._orders = deque([(-math.inf, STOP)])  # each with the time at which it takes effect

    def order(self, now: float) -> tuple[float, float, bool]:
        while len(self._orders) > 1 and self._orders[1][0] <= now + 1e-6:
            self._orders.popleft()
        since, order = self._orders[0]
        return order if self.mode == mavlink.GUIDED and now - since <= HELD_S else STOP

    def answers(self, now: float, packets: list[bytes]) -> Iterator[bytes]:
        for packet in packets:
            for message in self._codec.messages(packet, whole=True):
                if getattr(message, "target_system", 0) in (0, self._system) and (reply := self._take(now, message)):
                    yield self._codec.packed(reply)

    def _take(self, now: float, message: Any) -> Any:
        match message.get_type():
            case "SET_POSITION_TARGET_LOCAL_NED" if self.mode == mavlink.GUIDED:
                stopping = message.type_mask == mavlink.SPEED_AND_TURN
                self._orders.append((now + REACTION_S, (message.vx, math.pi / 2 - message.yaw, stopping)))
            case "COMMAND_LONG" if message.command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
                self._intervals[int(message.param1)] = message.param2 / 1e6
            case "PARAM_REQUEST_READ" if (name := message.param_id) in self._parameters:
                kind = dialect.MAV_PARAM_TYPE_REAL32
                return dialect.MAVLink_param_value_message(name.encode(), self._parameters[name], kind, 1, 65535)
            case "TIMESYNC" if not message.tc1:
                return dialect.MAVLink_timesync_message(round(now * 1e9), message.ts1)
        return None

    def reports(
        self, now: float, lon: float, lat: float, velocity: list[float], yaw: float, rate: float
    ) -> Iterator[bytes]:
        """`yaw` and its `rate` are clockwise from north, by its compass."""
        for number, interval in self._intervals.items():
            if now + 1e-6 < self._due.get(number, 0.0):
                continue
            self._due[number], boot_ms = now + interval, round(now * 1000)
            match number:
                case dialect.MAVLINK_MSG_ID_HEARTBEAT:
                    armed = dialect.MAV_MODE_FLAG_SAFETY_ARMED | dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
                    kind = dialect.MAV_TYPE_SURFACE_BOAT, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
                    message = dialect.MAVLink_heartbeat_message(*kind, armed, self.mode, dialect.MAV_STATE_ACTIVE, 3)
                case dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT:
                    east, north = (round(100 * speed) for speed in velocity)
                    at, heading = (round(lat * 1e7), round(lon * 1e7)), round(100 * math.degrees(yaw)) % 36_000
                    message = dialect.MAVLink_global_position_int_message(boot_ms, *at, 0, 0, north, east, 0, heading)
                case dialect.MAVLINK_MSG_ID_ATTITUDE:
                    message = dialect.MAVLink_attitude_message(boot_ms, 0, 0, math.remainder(yaw, math.tau), 0, 0, rate)
                case _:
                    message = dialect.MAVLink_sys_status_message(0, 0, 0, 0, 65535, -1, 100, *[0] * 6)
            yield self._codec.packed(message)


class StandIns:
    def __init__(self, script: Script) -> None:
        self.sea, self._frame = Sea(script, TICK_S), script.frame
        parameters = limit_parameters(script.physics)
        self._boats = [StandIn(boat + 1, parameters, script.key) for boat in range(len(self.sea.truth))]

    def hold(self, boat: int) -> None:
        self._boats[boat].mode = HOLD

    def tick(self, until: float, received: list[list[bytes]]) -> list[list[bytes]]:
        """What each boat sends meanwhile."""
        sent = [list(boat.answers(until, packets)) for boat, packets in zip(self._boats, received, strict=True)]
        self.sea.steer(np.array([boat.order(until) for boat in self._boats]))
        truth = self.sea.truth.astype(float)
        lon, lat = self._frame.to_degrees(truth[:, :2])
        yaw = math.pi / 2 - truth[:, 4] - self.sea.compass_error
        for n, boat in enumerate(self._boats):
            sent[n] += boat.reports(until, lon[n], lat[n], truth[n, 2:4].tolist(), yaw[n], -truth[n, 5])
        return sent
