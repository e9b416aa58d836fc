"""The training runs and trials behind the encirclement paper's figures."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.assembly.controllers import assemble
from seacordon.episodes.arrays import Log
from seacordon.policies.weights import BEST_FILE
from seacordon.scenario.load import Overrides, load
from seacordon.storage.atomic import write_atomic
from seacordon.storage.cache import Groups, ResultCache
from seacordon.studies.evaluate import Evaluation, evaluate, run
from seacordon.studies.fingerprint import fingerprint
from seacordon.studies.train import train

SCENARIO, TEST = "encircle-6v2", "encircle-6v2-test"
EPISODES, TEST_EPISODES = 1000, 64
BUDGET, FINAL_STEPS = 1_500_000, 4_000_000  # of each curve, and of the best seed once it is trained on
LAST_POINTS = 3  # the validations that say where a curve ended
GOAL = 0.9
FIXED_ASSIGNMENT = {"assignment.every_step": False}
COLUMNS = ("steps", "return", "validation/ringed", "validation/success", "validation/time_s")
RECORDED = Path(__file__).with_name("encirclement-curves.json")


@dataclass(frozen=True)
class Variant:
    changes: Mapping[str, Any] = field(default_factory=dict)
    seeds: int = 1
    steps: int = BUDGET
    every: int = 100_000  # steps between validations


VARIANTS = {
    "stage": Variant(seeds=3),
    "traditional": Variant({"train.env.reward": "traditional"}, seeds=3),
    "no-lstm": Variant({"train.sac.recurrent": False}),
    "fixed-assignment": Variant(FIXED_ASSIGNMENT),
    "printed": Variant({"train.preset": "printed"}, every=500_000),
}


@dataclass(frozen=True)
class Curve:
    """One seed's metrics at each validation."""

    columns: Mapping[str, np.ndarray]

    @staticmethod
    def of(metrics: Mapping[str, Any], points: int | None = None) -> "Curve":
        return Curve({name: np.array(metrics[name][:points], float) for name in COLUMNS})

    def first(self, column: str, ringed: float = GOAL) -> float:
        """The column's value when this share of validation episodes was first ringed; infinite if it never was."""
        reached = self.columns[column][self.columns["validation/ringed"] >= ringed]
        return float(reached[0]) if len(reached) else math.inf

    def final(self, column: str) -> float:
        last = self.columns[column][-LAST_POINTS:]
        return float(np.nanmean(last)) if np.isfinite(last).any() else math.nan


Curves = Mapping[str, Sequence[Curve]]


@dataclass(frozen=True)
class EncirclementResults:
    curves: Curves
    random_starts: Evaluation
    fixed_assignment: Evaluation  # the same policy and episodes, with the first assignment kept
    test_starts: Evaluation  # with a log
    test: Log  # the first of them
    retrained: bool


def measure(folder: Path, *, retrain: bool, progress: bool) -> EncirclementResults:
    curves, policy = _retrained(folder, progress) if retrain else (read_curves(RECORDED), "masac")
    cache = ResultCache(folder)

    def evaluated(name: str, episodes: int, changes: Overrides = None, log: bool = False) -> Evaluation:
        def played() -> Groups:
            result = evaluate(scenario, policy, episodes, log=log, progress=progress)
            return {"summary": {"json": result.to_json()}, "measures": result.measures[policy], "log": result.log}

        scenario = load(name, changes)
        found = cache.once(fingerprint(scenario, *assemble(scenario.settings, policy), policy, episodes), played)
        summary = json.loads(str(found["summary"]["json"]))
        return Evaluation(scenario, {policy: policy}, summary, {policy: found["measures"]}, found.get("log"))

    return EncirclementResults(
        curves,
        evaluated(SCENARIO, EPISODES),
        evaluated(SCENARIO, EPISODES, FIXED_ASSIGNMENT),
        evaluated(TEST, TEST_EPISODES, log=True),
        run(TEST, policy).log,
        retrain,
    )


def best_seed(curves: Sequence[Curve]) -> int:
    """By validation success and then by time, so that evaluation episodes choose nothing."""
    scores = [(-curve.final("validation/success"), curve.final("validation/time_s")) for curve in curves]
    return scores.index(min(scores))


def write_curves(path: Path, curves: Curves) -> None:
    def listed(curve: Curve) -> dict[str, list[float | None]]:
        return {name: [None if np.isnan(x) else x for x in values.tolist()] for name, values in curve.columns.items()}

    stored = {name: [listed(curve) for curve in seeds] for name, seeds in curves.items()}
    write_atomic(path, json.dumps({"format": 1, "curves": stored}) + "\n")


def read_curves(path: Path) -> Curves:
    return {name: list(map(Curve.of, seeds)) for name, seeds in json.loads(path.read_bytes())["curves"].items()}


def _retrained(folder: Path, progress: bool) -> tuple[Curves, str]:
    """Each run has a training folder of its own, so a second call goes on from where the first stopped."""

    def trained(name: str, seed: int, steps: int) -> Curve:
        variant, out = VARIANTS[name], folder / f"{name}-{seed}"
        every = variant.every
        # One shard, so that the arithmetic does not depend on the number of cores.
        changes = {"train.shards": 1, "train.log_every": every, "train.validate_every": every, **variant.changes}
        done = train(
            SCENARIO, "masac", out=out, steps=steps, seed=seed, resume=True, overrides=changes, progress=progress
        )
        return Curve.of(done.metrics, variant.steps // every)  # the best seed may have gone beyond its budget

    curves = {name: [trained(name, seed, own.steps) for seed in range(own.seeds)] for name, own in VARIANTS.items()}
    write_curves(folder / RECORDED.name, curves)
    best = best_seed(curves["stage"])
    trained("stage", best, FINAL_STEPS)
    return curves, str(folder / f"stage-{best}" / BEST_FILE)
