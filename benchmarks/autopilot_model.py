"""The model of the outside autopilot beside ArduRover itself, given the same orders over MAVLink.

python benchmarks/autopilot_model.py PATH/TO/ardurover [--plot FILE]
"""

import argparse
import math

import numpy as np

from seacordon.formats.geodesy import LocalFrame
from seacordon.scenario.load import load
from seacordon.trials import preflight
from seacordon.trials.rehearsal.script import TICK_S
from seacordon.trials.rehearsal.staging import Rehearsal
from seacordon.trials.shore import Shore

ONE_BOAT = {"boats.count": 1, "goal.kind": "reach", "boats.heading_deg": 90, "autopilot.compass_error_deg": 0}
GENTLE = {"acceleration_m_s2": 0.7, "turn_rate_deg_s": 30, "turn_acceleration_deg_s2": 30, "turn_g": 0.1}
CASES = {
    "patrol": {"boats.hull": "patrol"},
    "otter": {"boats.hull": "otter"},
    "otter, a BlueBoat's limits": {"boats.hull": "otter"}
    | {f"autopilot.{key}": value for key, value in GENTLE.items()},
}
# Seconds, speed [m/s] and heading [degrees from east]. No speed is a stop.
LEGS = [(8, 2.8, 0), (8, 2.8, 90), (6, 1.0, 90), (10, 2.0, -60), (6, None, 0), (8, 1.5, 60), (6, 2.8, 20), (6, None, 0)]


def sailed(changes, ardurover):
    s, frame, track = load("guard-5v1", ONE_BOAT | {"weather": False} | changes).settings, LocalFrame(-20, 50), []
    with Rehearsal(s, 0, frame, ardurover=ardurover) as boats, Shore(boats, frame, None) as shore:
        shore.open(boats.addresses, [], [], None)
        preflight.muster(shore, 1)
        station = shore.boats[0].station
        for seconds, speed, heading in LEGS:
            for _ in range(round(seconds / TICK_S)):
                if shore.listen():
                    station.stop() if speed is None else station.order(speed, math.radians(heading))
                track.append(boats.truth()[0])
    return np.array(track)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ardurover")
    parser.add_argument("--plot")
    options = parser.parse_args()
    from matplotlib.figure import Figure

    axes = (figure := Figure((13, 9), layout="constrained")).subplots(len(CASES), 3)
    for (name, changes), row in zip(CASES.items(), axes, strict=True):
        model, real = sailed(changes, None), sailed(changes, options.ardurover)
        apart = model - real
        speeds = [np.hypot(*track[:, 2:4].T) for track in (model, real)]
        heading = np.degrees(np.angle(np.exp(1j * apart[:, 4])))
        print(
            f"{name}: root mean square differences of {np.sqrt(np.mean(np.subtract(*speeds) ** 2)):.2f} m/s and "
            f"{np.sqrt(np.mean(heading**2)):.1f} degrees. At most {np.hypot(*apart[:, :2].T).max():.1f} m apart "
            f"in {speeds[1].sum() * TICK_S:.0f} m."
        )
        time = np.arange(len(real)) * TICK_S
        for track, speed, label in zip((model, real), speeds, ("model", "ArduRover"), strict=True):
            row[0].plot(time, speed, label=label)
            row[1].plot(time, np.degrees(track[:, 4]))
            row[2].plot(*track[:, :2].T)
        row[0].legend(title=name)
    if options.plot:
        figure.savefig(options.plot)


if __name__ == "__main__":
    main()
