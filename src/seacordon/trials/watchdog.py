"""A second process that stops the boats if the first is killed or hangs, which it could not do for itself."""

import json
import os
import select
import subprocess
import sys
import time
from collections.abc import Sequence

from seacordon.trials.mavlink import Link, Station
from seacordon.trials.wires import Address, Peer, Wire

PATIENCE_S = 0.8
REPEAT_S, REPEATS = 0.1, 10  # of a stop, since any one may be lost
STREAM = 1  # signed stamps must rise within a stream, so this process has its own


class Watchdog:
    def __init__(self, wires: Sequence[Wire], key: bytes | None) -> None:
        self._guarded, self._fed_at = list[tuple[int, Peer, int]](), 0.0
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[wire.fileno() for wire in wires],
            start_new_session=True,  # so that Ctrl-C does not reach it
        )
        self._tell({"key": key and key.hex(), "wires": [(wire.fileno(), wire.address) for wire in wires]})
        if not self._process.stdout or not self._process.stdout.readline():
            raise OSError("the watchdog did not start")

    def feed(self, stations: Sequence[Station]) -> None:
        """Unless it is fed again soon, it stops these boats."""
        guarded = [(station.link.wire.fileno(), station.peer, station.system) for station in stations]
        if guarded != self._guarded or time.monotonic() - self._fed_at > REPEAT_S:
            self._guarded, self._fed_at = guarded, time.monotonic()
            self._tell(guarded)

    def close(self) -> None:
        self._process.communicate()

    def _tell(self, what: object) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write(json.dumps(what).encode() + b"\n")


def _watch() -> None:
    with os.fdopen(0, "rb", 0) as told:
        setup = json.loads(told.readline())
        key = setup["key"] and bytes.fromhex(setup["key"])
        links = {fd: Link(Wire.inherited(Address(*address), fd), key, STREAM) for fd, address in setup["wires"]}
        print(flush=True)

        guarded: list[Station] = []
        patience_s = PATIENCE_S
        while True:
            if not select.select([told], [], [], patience_s)[0]:
                _stop(guarded)
                patience_s = REPEAT_S
            elif line := told.readline():
                guarded = [Station(links[fd], peer and tuple(peer), system) for fd, peer, system in json.loads(line)]
                patience_s = PATIENCE_S
            else:
                break
    for _ in range(REPEATS if guarded else 0):
        _stop(guarded)
        time.sleep(REPEAT_S)


def _stop(stations: Sequence[Station]) -> None:
    for station in stations:
        station.stop()


if __name__ == "__main__":
    _watch()
