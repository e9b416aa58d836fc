"""Train best responses to some controllers on `cordon-6v2`, and print how often the cordon still holds.

python scripts/best_response.py learned slots --speeds 2 2.7 --out runs/best-response

A best response is an evader trained from nothing against one frozen controller, the most damaging of three seeds. It
counts only if it does as much harm as the worst tactic. Repeat the command to go on after a stop.
"""

import argparse
from pathlib import Path

import seacordon
from seacordon.scenario.target_schema import TACTICS

SCENARIO, STEPS, SEEDS = "cordon-6v2", 3_000_000, (0, 1, 2)
EPISODES, EVALUATION_SEED = 1000, 2027


def success(controller, overrides):
    result = seacordon.evaluate(SCENARIO, controller, EPISODES, EVALUATION_SEED, overrides=overrides)
    return result.controllers[controller]["success"]["value"]


def against_evader(controller, speed, seed, out):
    overrides, folder = {"targets.speed_m_s": speed}, out / f"{Path(controller).name}-{speed:g}-{seed}"
    training = overrides | {"train.against": controller, "train.validate_every": 0}
    evader = seacordon.train(SCENARIO, "evader", out=folder, steps=STEPS, seed=seed, resume=True, overrides=training)
    return success(controller, overrides | {"targets.behaviour": "learned", "targets.policy": evader})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("controllers", nargs="+")
    parser.add_argument("--speeds", type=float, nargs="+", default=[2.0])
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    print("| Controller | Target's speed, m/s | Worst tactic | Each seed's evader | Best response |")
    print("|---" * 5 + "|")
    for speed in args.speeds:
        for controller in args.controllers:
            overrides = {"targets.speed_m_s": speed}
            worst = min(success(controller, overrides | {"targets.behaviour": tactic}) for tactic in TACTICS)
            found = [against_evader(controller, speed, seed, args.out) for seed in SEEDS]
            best = f"{min(found):.1%}" + ", which does not count" * (min(found) > worst)
            each = ", ".join(f"{rate:.1%}" for rate in found)
            print(f"| `{controller}` | {speed:g} | {worst:.1%} | {each} | {best} |", flush=True)


if __name__ == "__main__":
    main()
