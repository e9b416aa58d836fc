"""The simulated boats and their radios, which delay and lose packets."""

from __future__ import annotations

import contextlib
import random
from collections import deque

import numpy as np

from seacordon.trials.rehearsal.ardurover import ArduRovers
from seacordon.trials.rehearsal.script import TICK_S, Script
from seacordon.trials.rehearsal.stand_in import StandIns
from seacordon.trials.wires import Address, Peer, Wire


class Radio:
    def __init__(self, wire: Wire, one_way_s: float, loss: float, luck: random.Random) -> None:
        self._wire, self._one_way_s, self._loss, self._luck = wire, one_way_s, loss, luck
        self._shore: Peer = None
        self._up, self._down = deque[tuple[float, bytes]](), deque[tuple[float, bytes]]()
        self.hears = self.is_heard = True

    def received(self, now: float) -> list[bytes]:
        for data, peer in self._wire.read():
            self._shore = peer
            self._post(self._up, now, data, self.hears)
        return self._due(self._up, now)

    def send(self, now: float, packets: list[bytes]) -> None:
        for packet in packets:
            self._post(self._down, now, packet, self.is_heard)
        for packet in self._due(self._down, now):
            self._wire.write(packet, self._shore)

    def _post(self, way: deque[tuple[float, bytes]], now: float, data: bytes, works: bool) -> None:
        if works and self._luck.random() >= self._loss:
            way.append((now + self._one_way_s, data))

    def _due(self, way: deque[tuple[float, bytes]], now: float) -> list[bytes]:
        due = []
        while way and way[0][0] <= now + TICK_S / 2:
            due.append(way.popleft()[1])
        return due


class Fleet(contextlib.ExitStack):
    def __init__(self, script: Script, descriptors: list[int]) -> None:
        super().__init__()
        self._faults, self._ticks, self._ticks_under_way = list(script.faults), 0, 0
        self._boats = self.enter_context(ArduRovers(script)) if script.ardurover else StandIns(script)
        wires = [Wire.inherited(Address("udpin", "", 0), descriptor) for descriptor in descriptors]
        luck, one_way_s = random.Random(script.seed), self._boats.sea.delay_s / 2
        self._radios = [Radio(wire, one_way_s, script.loss, luck) for wire in wires]

    def tick(self, under_way: bool) -> np.ndarray:
        """Where the boats are afterwards."""
        now = self._ticks * TICK_S
        self._ticks, self._ticks_under_way = self._ticks + 1, self._ticks_under_way + under_way
        for fault in [fault for fault in self._faults if fault.at_s < self._ticks_under_way * TICK_S]:
            self._faults.remove(fault)
            if fault.kind == "piloted":
                self._boats.hold(fault.boat)
            else:
                radio = self._radios[fault.boat]
                radio.is_heard, radio.hears = fault.kind == "deaf", fault.kind == "silent"
        sent = self._boats.tick(now + TICK_S, [radio.received(now) for radio in self._radios])
        for radio, packets in zip(self._radios, sent, strict=True):
            radio.send(now + TICK_S, packets)
        return self._boats.sea.truth
