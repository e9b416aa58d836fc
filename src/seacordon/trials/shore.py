"""The shore's end of every link: who is there, and keeping their reports coming."""

from __future__ import annotations

import contextlib
import math
import select
import time
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from seacordon.errors import InputError
from seacordon.formats.geodesy import LocalFrame
from seacordon.trials.feeds import Contact, Feed
from seacordon.trials.mavlink import Link, Station, dialect
from seacordon.trials.vehicles import STALE_S, Vehicle
from seacordon.trials.wires import Address, Peer, Wire

POLL_S = 0.02
GREETING_S, COUNTING_S = 0.2, 1.0
STREAMS_HZ = {
    dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 10.0,
    dialect.MAVLINK_MSG_ID_ATTITUDE: 10.0,
    dialect.MAVLINK_MSG_ID_HEARTBEAT: 5.0,
    dialect.MAVLINK_MSG_ID_SYS_STATUS: 1.0,
}
VEHICLE_KEPT_S = 180.0
_ROVERS = (dialect.MAV_TYPE_GROUND_ROVER, dialect.MAV_TYPE_SURFACE_BOAT)


class Clock(Protocol):
    def now(self) -> float: ...

    def wait(self, wires: Sequence[Wire]) -> None:
        """Until there may be something to read."""

    def truth(self) -> np.ndarray | None:
        """Where the boats really are, if that is known."""


class WallClock:
    def now(self) -> float:
        return time.monotonic()

    def wait(self, wires: Sequence[Wire]) -> None:
        select.select([wire for wire in wires if wire.is_open], [], [], POLL_S)

    def truth(self) -> None:
        return None


class Shore(contextlib.ExitStack):
    """Boats are numbered in the order of their links, and on one link by their system IDs."""

    def __init__(self, clock: Clock, frame: LocalFrame, key: bytes | None) -> None:
        super().__init__()
        self.clock, self.key, self._frame = clock, key, frame
        self.boats: list[Vehicle] = []
        self.contacts: dict[str, Contact] = {}
        self.links: list[Link] = []
        self.mustered = False  # from then on, a boat that is heard for the first time is one more vessel to avoid
        self._watched: list[Link] = []
        self.feeds: list[Feed] = []
        self._vehicles: dict[tuple[Link, int], Vehicle] = {}
        self._counts: dict[tuple[Vehicle, int], int] = {}
        self._greeted_at = self._counted_at = -math.inf

    def open(
        self, boats: list[Address], targets: list[Address], feeds: list[Address], antenna: tuple[float, float] | None
    ) -> None:
        def opened(address: Address) -> Wire:
            return self.enter_context(contextlib.closing(Wire.open(address)))

        self.links = [Link(opened(address), self.key) for address in boats]
        self._watched = [Link(opened(address), self.key) for address in targets]
        radars = [f"radar {chr(ord('A') + n)}" for n in range(len(feeds))] if len(feeds) > 1 else ["radar"]
        self.feeds = [
            Feed(opened(address), self._frame, antenna, name) for address, name in zip(feeds, radars, strict=False)
        ]

    def listen(self) -> list[Vehicle]:
        """Wait for news, take it in, and return the boats that sent a fix."""
        links, fixed = self.links + self._watched, []
        self.clock.wait([link.wire for link in links] + [feed.wire for feed in self.feeds])
        now = self.clock.now()
        for link in links:
            for message, peer in link.received():
                if (vehicle := self._sender(link, message, peer)) is not None:
                    self._counts[vehicle, message.get_msgId()] = self._counts.get((vehicle, message.get_msgId()), 0) + 1
                    fixed += [vehicle] * vehicle.take(message, now)
        for vehicle in fixed:
            if vehicle not in self.boats and vehicle.fix is not None:
                label = f"MAVLink {vehicle.station.system} on {vehicle.station.link.wire.address}"
                self.contacts[label] = Contact(label, vehicle.fix, 0.0, 2 * STALE_S, VEHICLE_KEPT_S, may_be_ours=False)
        for feed in self.feeds:
            feed.listen(self.contacts, now)
        return [boat for boat in self.boats if boat in fixed]

    def keep_in_touch(self) -> None:
        """Call it often. It greets every link, times each boat's answer, and asks again for streams that are thin."""
        now = self.clock.now()
        if now - self._greeted_at < GREETING_S:
            return
        self._greeted_at = now
        self.contacts = {key: one for key, one in self.contacts.items() if now - one.fix.time < one.kept_s}
        # Every boat that hears it answers, so those that share a radio are asked once.
        for station in {(boat.station.link, boat.station.peer): boat.station for boat in self.boats}.values():
            station.ask_for_echo(round(now * 1e9))
        if (seconds := min(now - self._counted_at, 60.0)) < COUNTING_S:
            return
        ends = [(one.station.link, one.station.peer) for one in self._vehicles.values()]
        for link, peer in dict.fromkeys([*ends, *((link, None) for link in self.links + self._watched)]):
            link.heartbeat(peer)
        for vehicle in self._vehicles.values():
            for message_id, hertz in STREAMS_HZ.items():
                if self._counts.get((vehicle, message_id), 0) < hertz * seconds / 2:
                    vehicle.station.ask_for_stream(message_id, hertz)
        self._counts, self._counted_at = {}, now

    def _sender(self, link: Link, message: Any, peer: Peer) -> Vehicle | None:
        if message.get_srcComponent() != dialect.MAV_COMP_ID_AUTOPILOT1:
            return None
        system = message.get_srcSystem()
        if (vehicle := self._vehicles.get((link, system))) is None:
            return self._joined(link, message, peer) if message.get_type() == "HEARTBEAT" else None
        if vehicle.station.peer != peer and not self.mustered:
            raise InputError(
                f"two vehicles on {link.wire.address} have system ID {system}. Give each its own, or its own port."
            )
        if vehicle.age(self.clock.now()) > STALE_S:  # it may come back from another port, as after a restart
            vehicle.station = vehicle.station._replace(peer=peer)
        return vehicle if vehicle.station.peer == peer else None

    def _joined(self, link: Link, heartbeat: Any, peer: Peer) -> Vehicle | None:
        if heartbeat.autopilot == dialect.MAV_AUTOPILOT_INVALID:  # a ground station
            return None
        system = heartbeat.get_srcSystem()
        vehicle = self._vehicles[link, system] = Vehicle(Station(link, peer, system), self._frame)
        is_rover = heartbeat.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA and heartbeat.type in _ROVERS
        if is_rover and link in self.links and not self.mustered:
            self.boats.append(vehicle)
            self.boats.sort(key=lambda boat: (self.links.index(boat.station.link), boat.station.system))
        return vehicle
