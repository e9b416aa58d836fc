"""ArduPilot Rover's own simulator, with our hulls as its physics, and a pilot who arms each boat."""

from __future__ import annotations

import contextlib
import json
import math
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

from seacordon.errors import InputError
from seacordon.trials import mavlink
from seacordon.trials.mavlink import Codec, dialect
from seacordon.trials.rehearsal.parameters import Wiring, limit_parameters
from seacordon.trials.rehearsal.script import TICK_S, Script
from seacordon.trials.rehearsal.sea import Sea
from seacordon.trials.rehearsal.stand_in import HOLD
from seacordon.trials.wires import Address, Peer, Wire
from seacordon.world.waves import GRAVITY

RATE_HZ = 100
BOOT_S, ANSWER_S = 150.0, 20.0
METRES_PER_DEGREE = 111_318.845  # on ArduPilot's sphere
FRAME = struct.Struct("<HHI16H")  # its magic number, the rate, a count and the pulse widths
USUAL = {"SIM_RATE_HZ": RATE_HZ, "BATT_MONITOR": 4, "LOG_BACKEND_TYPE": 0, "SERIAL1_PROTOCOL": 2, "SERIAL1_BAUD": 1500}


class _Port:
    """One of a rover's serial ports, which it sends to a socket of ours."""

    def __init__(self, handle: socket.socket) -> None:
        self.option = f"udpclient:127.0.0.1:{handle.getsockname()[1]}"
        self._wire = Wire(Address("udpin", "", 0), handle)
        self._rover: Peer = None

    def read(self) -> list[bytes]:
        packets = []
        for packet, peer in self._wire.read():
            self._rover = peer
            packets.append(packet)
        return packets

    def write(self, packet: bytes) -> None:
        self._wire.write(packet, self._rover)


class _Rover(contextlib.ExitStack):
    def __init__(self, script: Script, boat: int) -> None:
        super().__init__()
        fleet = script.layout.boats.number
        hull = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (fleet, 1))[boat, 0], script.physics.hull)
        self._script, self._boat, self._wiring = script, boat, Wiring.of(hull)
        self._parameters = USUAL | limit_parameters(script.physics) | self._wiring.parameters(hull)
        self._pilot, self._parser = Codec(255, dialect.MAV_COMP_ID_MISSIONPLANNER), Codec(0, 0)
        self._count, self.is_ready, self.last_words = -1, False, ""

    def __enter__(self) -> _Rover:
        self._physics, own, shared = (self._socket() for _ in range(3))
        self._physics.settimeout(0.5)
        self._own, self.port = _Port(own), _Port(shared)
        folder, frame = Path(self.enter_context(tempfile.TemporaryDirectory())), self._script.frame
        (folder / "boat.parm").write_text("".join(f"{name} {value:g}\n" for name, value in self._parameters.items()))
        options = {
            "model": "JSON:127.0.0.1",
            "instance": self._boat,
            "sim-port-out": self._physics.getsockname()[1],
            "sysid": self._boat + 1,
            "home": f"{frame.lat:.7f},{frame.lon:.7f},0,0",
            "defaults": "boat.parm",
            "speedup": 100,
            "serial0": self._own.option,
            "serial1": self.port.option,
            **{f"serial{number}": "none" for number in (2, 5, 6, 7, 8)},
        }
        command = [
            str(self._script.ardurover),
            *(word for name, v in options.items() for word in (f"--{name}", str(v))),
        ]
        self._output = folder / "output.txt"
        try:
            with self._output.open("wb") as output:
                self._process = subprocess.Popen(
                    command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
                )
        except OSError as error:
            self.close()
            raise InputError(f"--ardurover: cannot run {self._script.ardurover}: {error}") from None
        self.enter_context(self._process)
        self.callback(self._process.kill)
        return self

    def _socket(self) -> socket.socket:
        handle = self.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        handle.bind(("127.0.0.1", 0))
        return handle

    def inputs(self) -> tuple[float, float]:
        """From its next frame. A count that comes again is a resend."""
        deadline = time.monotonic() + ANSWER_S
        while time.monotonic() < deadline and self._process.poll() is None:
            with contextlib.suppress(TimeoutError):
                data, self._peer = self._physics.recvfrom(256)
                _, _, count, *pulses = FRAME.unpack_from(data)
                if count != self._count:
                    self._count = count
                    return self._wiring.inputs(pulses[0], pulses[2])
        last = self._output.read_text(errors="replace").strip()[-300:]
        raise InputError(f"{self._script.ardurover} does not answer as ArduRover's simulator does. It said: {last}")

    def feel(self, state: dict[str, object]) -> None:
        self._physics.sendto(f"\n{json.dumps(state, separators=(',', ':'))}\n".encode(), self._peer)

    def hear_pilot(self) -> None:
        for message in self._parser.messages(b"".join(self._own.read()), whole=False):
            if message.get_type() == "HEARTBEAT":
                armed = message.base_mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED
                self.is_ready = bool(armed) and message.custom_mode == mavlink.GUIDED
            elif message.get_type() == "STATUSTEXT":
                self.last_words = message.text

    def make_ready(self) -> None:
        if key := self._script.key:
            self._tell(dialect.MAVLink_setup_signing_message(self._boat + 1, 1, key, 1))
        self.set_mode(mavlink.GUIDED)
        self._command(dialect.MAV_CMD_COMPONENT_ARM_DISARM, 1, 0)

    def set_mode(self, mode: int) -> None:
        self._command(dialect.MAV_CMD_DO_SET_MODE, dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, mode)

    def _command(self, command: int, *values: float) -> None:
        self._tell(dialect.MAVLink_command_long_message(self._boat + 1, 1, command, 0, *values, *[0] * 5))

    def _tell(self, message: object) -> None:
        self._own.write(self._pilot.packed(message))


class ArduRovers(contextlib.ExitStack):
    def __init__(self, script: Script) -> None:
        super().__init__()
        self.sea, self._script, self._frames = Sea(script, 1 / RATE_HZ), script, 0
        frame, self._last_velocity = script.frame, self.sea.truth[:, 2:4]
        lon, lat = frame.to_degrees([(100.0, 0.0), (0.0, 100.0)])
        east = math.remainder(lon[0] - frame.lon, 360) * math.cos(math.radians(frame.lat))
        self._scale = np.array([east, lat[1] - frame.lat]) * METRES_PER_DEGREE / 100

    def __enter__(self) -> ArduRovers:
        """The boats lie still until all are armed."""
        with contextlib.ExitStack() as launched:
            self._rovers = [launched.enter_context(_Rover(self._script, n)) for n in range(len(self.sea.truth))]
            while waiting := [rover for rover in self._rovers if not rover.is_ready]:
                if self._frames > BOOT_S * RATE_HZ:
                    raise InputError(f"ArduRover did not arm within {BOOT_S:g} s. It said: {waiting[0].last_words}")
                for _ in range(RATE_HZ):
                    self._frame(moored=True)
                for rover in self._rovers:
                    rover.port.read()
                    rover.hear_pilot()
                    if not rover.is_ready:
                        rover.make_ready()
            self.enter_context(launched.pop_all())
        return self

    def hold(self, boat: int) -> None:
        self._rovers[boat].set_mode(HOLD)

    def tick(self, until: float, received: list[list[bytes]]) -> list[list[bytes]]:
        """What each boat sends meanwhile."""
        for rover, packets in zip(self._rovers, received, strict=True):
            for packet in packets:
                rover.port.write(packet)
        for _ in range(round(TICK_S * RATE_HZ)):
            self._frame(moored=False)
        return [rover.port.read() for rover in self._rovers]

    def _frame(self, moored: bool) -> None:
        inputs = np.array([rover.inputs() for rover in self._rovers])
        if not moored:
            self.sea.drive(inputs)
        self._frames += 1
        truth = self.sea.truth.astype(float)
        acceleration, self._last_velocity = (truth[:, 2:4] - self._last_velocity) * RATE_HZ, truth[:, 2:4]
        truth[:, :2] *= self._scale
        truth[:, 4] += self.sea.compass_error  # as if the autopilot were mounted askew
        for rover, (x, y, vx, vy, heading, rate), (ax, ay) in zip(
            self._rovers, truth.tolist(), acceleration.tolist(), strict=True
        ):
            cos, sin = math.cos(heading), math.sin(heading)
            felt = [ax * cos + ay * sin, ax * sin - ay * cos, -GRAVITY]
            rover.feel(
                {
                    "timestamp": self._frames / RATE_HZ,
                    "imu": {"gyro": [0, 0, -rate], "accel_body": felt},
                    "position": [y, x, 0],
                    "attitude": [0, 0, math.remainder(math.pi / 2 - heading, math.tau)],
                    "velocity": [vy, vx, 0],
                    "no_time_sync": True,
                }
            )
