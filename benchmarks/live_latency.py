"""From a boat's report to its order, timed at the boats, over loopback.

python benchmarks/live_latency.py [BOATS] [SECONDS]
"""

import contextlib
import json
import math
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

import numpy as np

from seacordon.assembly.build import build
from seacordon.formats.geodesy import LocalFrame
from seacordon.scenario.load import load
from seacordon.trials.mavlink import Codec
from seacordon.trials.rehearsal.parameters import limit_parameters
from seacordon.trials.rehearsal.stand_in import StandIn

FRAME = LocalFrame(-20, 50)


class Moored(contextlib.ExitStack):
    """Stand-ins that stay where they are put, run in real time, and keep all that they are sent."""

    def __init__(self, count, key=None, **parameters):
        super().__init__()
        usual = limit_parameters(build(load("cordon-3v1", "autopilot=true").settings).physics)
        self.boats = [StandIn(1, usual | parameters, key) for _ in range(count)]
        self.places = [(50 * math.cos(math.tau * n / count), 50 * math.sin(math.tau * n / count)) for n in range(count)]
        self.silent, self.turn_rates = set(), [0.0] * count
        self.heard, self.reported = [[] for _ in range(count)], [[] for _ in range(count)]
        self._sockets = [self.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM)) for _ in range(count)]
        for handle in self._sockets:
            handle.bind(("127.0.0.1", 0))
        self.links = [f"udpout:127.0.0.1:{handle.getsockname()[1]}" for handle in self._sockets]
        self._done, thread = threading.Event(), threading.Thread(target=self._run)
        thread.start()
        self.callback(thread.join)
        self.callback(self._done.set)

    def _run(self):
        began, shores, parser = time.monotonic(), {}, Codec(0, 0)
        due = [began + 0.1 * n / len(self.boats) for n in range(len(self.boats))]  # out of step, as real boats are
        while not self._done.is_set():
            for handle in select.select(self._sockets, [], [], max(min(due) - time.monotonic(), 0))[0]:
                n, now = self._sockets.index(handle), time.monotonic()
                data, shores[n] = handle.recvfrom(999)
                self.heard[n] += [(now, message) for message in parser.messages(data, whole=True)]
                self._send(n, self.boats[n].answers(now - began, [data]), shores[n])
            if due[n := due.index(min(due))] <= time.monotonic():
                lon, lat = FRAME.to_degrees(self.places[n])
                packets = list(
                    self.boats[n].reports(due[n] - began, float(lon), float(lat), [0, 0], 0, self.turn_rates[n])
                )
                self.reported[n].append(time.monotonic())
                self._send(n, packets, shores.get(n))
                due[n] += 0.1

    def _send(self, n, packets, shore):
        for packet in packets if shore and n not in self.silent else ():
            self._sockets[n].sendto(packet, shore)

    def moves(self, n):
        return [(when, one) for when, one in self.heard[n] if one.get_type() == "SET_POSITION_TARGET_LOCAL_NED"]


def fence_file(folder, half_m=2000):
    corners = np.transpose(FRAME.to_degrees(half_m * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)])))
    (path := Path(folder) / "fence.geojson").write_text(
        json.dumps({"type": "Polygon", "coordinates": [corners.tolist()]})
    )
    return path


def shore_process(links, folder, *options):
    """`seacordon live`, and the address of its page."""
    places = "--fence", fence_file(folder), "--origin", "-20,50", "--out", Path(folder) / "out"
    command = [sys.executable, "-m", "seacordon", "live", *options, *places, *(f"--link={link}" for link in links)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    said = []
    for line in process.stderr:
        if "http://" in line:
            return process, line.split()[-1]
        said.append(line)
    raise RuntimeError("".join(said))


def post(url):
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, b"").close()


def main(boats=12, seconds=60):
    with Moored(boats) as fleet, tempfile.TemporaryDirectory() as folder:
        sizes = f"--set=boats.count={boats}", f"--set=targets.count={boats // 3}"
        process, page = shore_process(fleet.links, folder, "cordon-6v2", *sizes)
        for action in (*(f"choose/Target%20{n + 1}" for n in range(boats // 3)), "start"):
            post(page + action)
        time.sleep(seconds)
        ended = time.monotonic()
        post(page + "stop")
        process.communicate()
    waits = []
    for n in range(boats):
        orders, reports = np.array([when for when, _ in fleet.moves(n)]), np.array(fleet.reported[n])
        reports = reports[(reports > orders[0]) & (reports < ended - 1)]
        waits += list(1000 * (orders[np.searchsorted(orders, reports)] - reports))
    middle, high = np.percentile(waits, [50, 99])
    print(f"{len(waits):,} reports: a median of {middle:.1f} ms, 99% within {high:.1f} ms, {max(waits):.1f} ms at most")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
