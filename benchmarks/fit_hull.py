"""Fit a hull to ten noisy minutes of Otter manoeuvres, and score it on others against the true Otter.

python benchmarks/fit_hull.py [--keep LOG.csv]
"""

import argparse
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

from seacordon.assembly.task import as_arrays
from seacordon.scenario.hulls import fleet_at
from seacordon.sysid.fit import fit_hull
from seacordon.world.geometry import Vec
from seacordon.world.hull import Forces, Inputs, Motion
from seacordon.world.hull_parts import Shafts

ROW_S, UNSEEN = 0.2, 200
OTTER, SUBSTEPS = fleet_at("otter", 1, ROW_S)
FULL_RAD_S = 103.931


def manoeuvres(random, rows):
    """Both shafts' speeds [rad/s], held for 2 to 10 s at a time: runs, turns, spins and going astern."""
    held = []
    while len(held) < rows:
        both, apart = random.uniform(-0.3, 1.0), random.normal() * random.choice([0.1, 0.5])
        held += [np.clip([both - apart, both + apart], -0.978, 1.0) * FULL_RAD_S] * round(random.uniform(2, 10) / ROW_S)
    return np.array(held[:rows], np.float32)


def forces(shafts):
    scaled = shafts * np.float32(np.sqrt(OTTER.max_thrust / 2) / FULL_RAD_S)
    return Inputs(*OTTER.propellers.push(Shafts(scaled[..., 0], scaled[..., 1])))


@jax.jit
def sail(hull, start, inputs, current):
    def step(now, held):
        return hull.integrate(now, held, Forces(0.0, 0.0, 0.0), current, ROW_S, 2 * SUBSTEPS), now

    return jax.lax.scan(step, start, inputs)[1]


def from_rest(inputs, current=(0.0, 0.0)):
    boats = inputs.thrust.shape[1:]
    start = OTTER.at_rest(Vec.zeros(boats), Vec.at_angle(np.zeros(boats, np.float32)))
    return sail(as_arrays(OTTER), start, inputs, Vec(*current))


def write_log(path, seed, noise_m, noise_deg, shafts):
    random = np.random.default_rng(seed)
    speeds = manoeuvres(random, round(600 / ROW_S))
    inputs = forces(speeds)
    track = from_rest(inputs, (0.2, -0.1))
    place = np.asarray(track.position.stacked()) + random.normal(0, noise_m, speeds.shape)
    heading = (90 - np.degrees(track.heading.angle()) + random.normal(0, noise_deg, len(speeds))) % 360
    commands = speeds if shafts else np.column_stack([inputs.thrust, inputs.moment])
    titles = "time_s,x_m,y_m,heading_deg," + ("port_rad_s,starboard_rad_s" if shafts else "thrust_n,moment_n_m")
    rows = np.column_stack([np.arange(len(speeds)) * ROW_S, place, heading, commands])
    np.savetxt(path, rows, "%.3f", ",", header=titles, comments="")


def error_on_unseen(fitted, shafts):
    """The miss after 20 s from the true state, over the distance sailed."""
    random, settled = np.random.default_rng(999), round(10 / ROW_S)
    speeds = np.stack([manoeuvres(random, 3 * settled + 1) for _ in range(UNSEEN)], axis=1)
    truth, hull = from_rest(forces(speeds)), as_arrays(fleet_at(fitted, 1, ROW_S)[0])
    inputs = forces(speeds[settled - 1 :])
    if shafts:
        scaled = speeds[settled - 1 :] * np.sqrt(hull.max_thrust / 2) / np.float32(FULL_RAD_S)
        inputs = Inputs(*hull.propellers.push(Shafts(scaled[..., 0], scaled[..., 1])))
    now = jax.tree.map(lambda rows: rows[settled], truth)
    turning = hull.propellers.commanded(inputs.thrust[0], inputs.moment[0])
    start = Motion(now.position, now.heading, now.u, now.v, now.r, turning)
    predicted = sail(hull, start, jax.tree.map(lambda rows: rows[1:], inputs), Vec(0.0, 0.0))
    sailed = (truth.position[settled + 1 :] - truth.position[settled:-1]).length().sum(axis=0)
    return float((predicted.position[-1] - truth.position[-1]).length().sum() / sailed.sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="only write one such log there")
    args = parser.parse_args()
    if args.keep:
        return write_log(args.keep, 0, 0.5, 1.0, shafts=True)
    with tempfile.TemporaryDirectory() as folder:
        for shafts in (True, False):
            for noise_m, noise_deg in ((0.5, 1.0), (2.0, 3.0)):
                for seed in range(args.seeds):
                    write_log(path := Path(folder) / "log.csv", seed, noise_m, noise_deg, shafts)
                    began, fit = time.process_time(), fit_hull(path)
                    print(
                        f"{'shaft speeds' if shafts else 'thrust, moment'}, {noise_m} m, {noise_deg}°, seed {seed}: "
                        f"{time.process_time() - began:.0f} CPU-s, held-out {fit.error():.1%}, "
                        f"unseen {error_on_unseen(fit.hull, shafts):.1%}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
