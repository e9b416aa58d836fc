"""Tune a controller's gains by the cross-entropy method, on validation episodes that evaluation never plays.

python scripts/tune.py slots encircle-6v2 --stages guidance safety autopilot
"""

import argparse
from dataclasses import fields, replace

import numpy as np

from seacordon.assembly.controllers import assemble
from seacordon.episodes.rollout import joined, play
from seacordon.scenario.load import load

FAILURE_COST = 3.0  # in median episode lengths
WANTED_CLEARANCE = 0.75  # in contact distances; near misses stand in for contacts too rare to count


def gains_of(controller, stages):
    parts = {
        "guidance": controller.guidance,
        "safety": controller.pipeline.safety,
        "autopilot": controller.pipeline.autopilot,
    }
    values = {(stage, f.name): getattr(parts[stage], f.name) for stage in stages for f in fields(parts[stage])}
    return {key: value for key, value in values.items() if isinstance(value, float) and value != 0}


def with_gains(controller, gains):
    def changed(part, stage):
        return replace(part, **{name: float(value) for (owner, name), value in gains.items() if owner == stage})

    pipeline = controller.pipeline
    pipeline = replace(
        pipeline,
        safety=pipeline.safety and changed(pipeline.safety, "safety"),
        autopilot=changed(pipeline.autopilot, "autopilot"),
    )
    return replace(controller, guidance=changed(controller.guidance, "guidance"), pipeline=pipeline)


def cost(settings, task, controller, seed, episodes):
    tally = joined([batch.tally for batch in play(task, controller, seed, range(episodes), use="validation")])
    closeness = np.clip(1 - tally.least_clearance / (WANTED_CLEARANCE * settings.boats.contact_m), 0, 1.5)
    penalty = FAILURE_COST * np.mean(~tally.outcome.success() + closeness**2)
    return (
        np.log(tally.steps.mean()) + penalty,
        tally.outcome.success().mean(),
        np.median(tally.steps) * settings.step_s,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("controller")
    parser.add_argument("scenarios", nargs="+")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--stages", nargs="+", default=["guidance"], choices=["guidance", "safety", "autopilot"])
    parser.add_argument("--rounds", type=int, default=16)
    parser.add_argument("--population", type=int, default=24)
    parser.add_argument("--episodes", type=int, default=128)
    parser.add_argument("--spread", type=float, default=0.3, help="of each gain's logarithm, at the start")
    args = parser.parse_args()

    settings = [load(name, args.set).settings for name in args.scenarios]
    cases = [(scenario, *assemble(scenario, args.controller)) for scenario in settings]
    start = gains_of(cases[0][2], args.stages)
    centre, spread = np.zeros(len(start)), np.full(len(start), args.spread)
    random = np.random.default_rng(0)

    def gains_at(point):
        return dict(zip(start, np.array(list(start.values())) * np.exp(point), strict=True))

    def scores(point, seed):
        return np.array([cost(s, task, with_gains(c, gains_at(point)), seed, args.episodes) for s, task, c in cases])

    for seed in range(args.rounds):
        steps = random.normal(size=(args.population // 2, len(start))) * spread
        points = centre + np.concatenate([steps, -steps])
        best = points[np.argsort([scores(point, seed)[:, 0].mean() for point in points])[: args.population // 4]]
        centre, spread = best.mean(axis=0), 0.8 * spread + 0.2 * best.std(axis=0)
        print(f"round {seed}: cost, success, median time", scores(centre, args.rounds).round(3).tolist())
        print(
            {f"{stage}.{name}": round(float(value), 3) for (stage, name), value in gains_at(centre).items()}, flush=True
        )


if __name__ == "__main__":
    main()
