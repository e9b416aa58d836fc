"""Rehearsals over many seeds, beside their predictions.

python benchmarks/rehearsals.py [--ardurover PATH] [--seeds 20] [--fault cut:2@100] [--set links.loss=0.3]
"""

import argparse
import tempfile

import numpy as np

import seacordon

FIRST_SEED = 2027


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default="cordon-3v1")
    parser.add_argument("--ardurover")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--fault", action="append", default=[])
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    staged = {"ardurover": options.ardurover, "faults": options.fault, "overrides": options.set, "speedup": 1000}
    trials = []
    for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
        with tempfile.TemporaryDirectory() as out:
            trial = seacordon.live(options.scenario, rehearse=True, seed=seed, out=out, say=lambda _: None, **staged)
        trials.append(trial.summary)
        events = [f"{event['time_s']} s: {event['text']}" for event in trial["events"] if event["time_s"]]
        print(seed, trial["verdict"], "| Twin:", trial["predicted"]["twin"]["verdict"], *events[:2], flush=True)

    for name, played in {"Rehearsed": trials, "Twins": [trial["predicted"]["twin"] for trial in trials]}.items():
        times = [one["time_s"] for one in played if one["success"]]
        contacts = sum(one["outcome"] == "contact" for one in played)
        median = f", in a median of {np.median(times):.1f} s" if times else ""
        print(f"{name}: {len(times)} of {len(played)} succeed{median}. Contacts: {contacts}.")


if __name__ == "__main__":
    main()
