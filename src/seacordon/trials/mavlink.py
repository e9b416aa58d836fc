"""All that seacordon can say to a boat. Nothing here arms a boat, changes its mode or sets a parameter."""

from __future__ import annotations

import hashlib
import math
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pymavlink.dialects.v20 import common as dialect

from seacordon.errors import InputError
from seacordon.trials.wires import Peer, Wire

SYSTEM = 245  # not 255, whose heartbeat would hide the loss of the pilot's own ground station
GUIDED = 15
SPEED_AND_HEADING, SPEED_AND_TURN = 0x09E7, 0x05E7  # type masks, under which vx is a signed speed along the bow
SIGNING_EPOCH = 1_420_070_400  # 2015, from which stamps count in units of 10 µs


def read_key(path: Path) -> bytes:
    """A file of 64 hexadecimal digits, or of the passphrase whose SHA-256 is the key."""
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not text or "\n" in text:
        raise InputError(f"{path} must hold one line: the passphrase for signing, or 64 hexadecimal digits")
    return bytes.fromhex(text) if re.fullmatch(r"[0-9a-fA-F]{64}", text) else hashlib.sha256(text.encode()).digest()


class Codec:
    """Messages to bytes and back. With a key, it signs all that it sends and drops all that is not signed."""

    def __init__(self, system: int, component: int, key: bytes | None = None, stream: int = 0) -> None:
        self._mav = dialect.MAVLink(None, system, component)
        self._mav.robust_parsing = True
        signing = self._mav.signing
        signing.secret_key, signing.sign_outgoing, signing.link_id = key, key is not None, stream
        self._stamp()

    def packed(self, message: Any) -> bytes:
        self._stamp()
        self._mav.seq = (self._mav.seq + 1) % 256
        return bytes(message.pack(self._mav))

    def messages(self, data: bytes, *, whole: bool) -> Iterator[Any]:
        """If `data` is a `whole` datagram, a packet that is cut short cannot swallow the next."""
        if whole:
            self._mav.buf, self._mav.buf_index, self._mav.expected_length = bytearray(), 0, dialect.HEADER_LEN_V1 + 2
        return (message for message in self._mav.parse_buffer(data) or () if message.get_msgId() >= 0)

    def refused_signatures(self) -> int:
        return int(self._mav.signing.reject_count)

    def _stamp(self) -> None:
        signing = self._mav.signing
        signing.timestamp = max(signing.timestamp, int((time.time() - SIGNING_EPOCH) * 1e5))


class Link:
    """One wire, with the shore's voice on it."""

    def __init__(self, wire: Wire, key: bytes | None, stream: int = 0) -> None:
        self.wire, self.codec = wire, Codec(SYSTEM, dialect.MAV_COMP_ID_MISSIONPLANNER, key, stream)

    def received(self) -> Iterator[tuple[Any, Peer]]:
        for data, peer in self.wire.read():
            for message in self.codec.messages(data, whole=self.wire.address.kind == "udpin"):
                yield message, peer

    def heartbeat(self, peer: Peer = None) -> None:
        kind, autopilot = dialect.MAV_TYPE_GCS, dialect.MAV_AUTOPILOT_INVALID
        beat = dialect.MAVLink_heartbeat_message(kind, autopilot, 0, 0, dialect.MAV_STATE_ACTIVE, 3)
        self.wire.write(self.codec.packed(beat), peer)


class Station(NamedTuple):
    """One vehicle's autopilot, as it is reached."""

    link: Link
    peer: Peer
    system: int

    def order(self, speed: float, heading: float) -> None:
        """The heading is anticlockwise from east [rad]."""
        yaw = (math.pi / 2 - heading) % math.tau
        self._move(dialect.MAV_FRAME_LOCAL_NED, SPEED_AND_HEADING, speed, yaw)

    def stop(self) -> None:
        """No speed and no turn. A zero velocity would swing the boat to north, and silence would run it on for 3 s."""
        self._move(dialect.MAV_FRAME_BODY_NED, SPEED_AND_TURN, 0.0, 0.0)

    def ask_for_stream(self, message_id: int, hertz: float) -> None:
        command, interval_us = dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 1e6 / hertz
        self._send(dialect.MAVLink_command_long_message(self.system, 1, command, 0, message_id, interval_us, *[0] * 5))

    def ask_for_parameter(self, name: str) -> None:
        self._send(dialect.MAVLink_param_request_read_message(self.system, 1, name.encode(), -1))

    def ask_for_echo(self, stamp: int) -> None:
        self._send(dialect.MAVLink_timesync_message(0, stamp))

    def _move(self, frame: int, mask: int, speed: float, yaw: float) -> None:
        if not math.isfinite(speed + yaw):
            raise FloatingPointError("an order is not finite")
        fields = 0, self.system, 1, frame, mask, 0, 0, 0, speed, 0, 0, 0, 0, 0, yaw, 0
        self._send(dialect.MAVLink_set_position_target_local_ned_message(*fields))

    def _send(self, message: Any) -> None:
        self.link.wire.write(self.link.codec.packed(message), self.peer)
