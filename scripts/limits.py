"""Measure where each controller fails, and write docs/results/failures.md with its figure.

python scripts/limits.py
"""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import seacordon

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {"learned": "#0072b2", "slots": "#d55e00", "limit cycle": "#009e73"}
CYCLES = ["limit-cycle", "limit-cycle-bounded"]
PATROL = {"boats.hull": "patrol", "boats.contact_m": 4, "step_s": 1, "disturbance": False, "time_limit_s": 400}
SEED, TUNING_SEED, GOAL = 2027, 1, 0.9


@dataclass
class Sweep:
    title: str
    scenario: str
    key: str
    values: list
    fixed: dict = field(default_factory=dict)

    def overrides(self, value):
        same_density = (
            {"targets.count": value // 4, "obstacles.count": value // 10} if self.key == "boats.count" else {}
        )
        return self.fixed | same_density | {self.key: value}

    def episodes(self, value, usual):
        return min(usual, max(usual * 20 // value, 8)) if self.key == "boats.count" else usual


HELD = {"goal.hold_s": 10}
CORDON_SPEEDS = [2.0, 2.2, 2.4, 2.5, 2.6, 2.7, 2.8, 2.9, 3.0]
SWEEPS = [
    Sweep("Cordon: target's speed, m/s", "cordon-6v2", "targets.speed_m_s", CORDON_SPEEDS),
    Sweep("The same against points, m/s", "cordon-6v2", "targets.speed_m_s", CORDON_SPEEDS, {"targets.hull": False}),
    Sweep("Intruder speed, m/s", "guard-6v2", "targets.speed_m_s", [1.0, 1.5, 2.0, 2.25, 2.5, 2.75, 3.0, 3.5], HELD),
    Sweep(
        "Gap-seeking target's speed, m/s",
        "encircle-6v2",
        "targets.speed_m_s",
        [1.0, 1.5, 2.0, 2.2, 2.4, 2.5, 2.6, 2.7, 2.75, 2.8, 2.85, 2.9],
        PATROL | {"targets.behaviour": "gap"},
    ),
    Sweep(
        "The same against skiffs, m/s",
        "encircle-6v2",
        "targets.speed_m_s",
        [1.0, 1.5, 2.0, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7, 2.9],
        {"targets.behaviour": "gap"},
    ),
    Sweep("Link loss", "guard-6v2", "links.loss", [0.0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.99], HELD),
    Sweep("Position noise, m", "guard-6v2", "sensors.position_noise_m", [0.0, 2.0, 4.0, 8.0, 12.0, 16.0, 24.0], HELD),
    Sweep("Boats, four to a target", "encircle-80v20", "boats.count", [12, 80, 800]),
]


def success(sweep, value, controller, episodes, seed=SEED):
    result = seacordon.evaluate(
        sweep.scenario, controller, sweep.episodes(value, episodes), seed, overrides=sweep.overrides(value)
    )
    return result.controllers[controller]["success"]


def measure(sweep, episodes):
    """The better limit cycle is chosen on another seed, over the sweep's settings that share one program."""
    trial = sweep.values[:1] if sweep.key == "boats.count" else sweep.values
    cycle = max(CYCLES, key=lambda name: sum(success(sweep, v, name, 64, TUNING_SEED)["value"] for v in trial))
    chosen = {"learned": "learned", "slots": "slots", "limit cycle": cycle}
    return cycle, {label: [success(sweep, v, name, episodes) for v in sweep.values] for label, name in chosen.items()}


def draw(axes, sweep, curves):
    for label, points in curves.items():
        value, low, high = (np.array([point[part] for point in points]) for part in ("value", "low", "high"))
        axes.fill_between(sweep.values, low, high, color=COLOURS[label], alpha=0.15, linewidth=0)
        axes.plot(sweep.values, value, "o-", color=COLOURS[label], markersize=3, label=label)
    axes.axhline(GOAL, color="0.7", linewidth=0.8, linestyle=":")
    axes.set(xlabel=sweep.title, ylim=(-0.02, 1.02), xscale="log" if sweep.key == "boats.count" else "linear")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)


def section(sweep, cycle, curves):
    fixed = "".join(f" --set {key}={str(value).lower()}" for key, value in sweep.fixed.items())
    lines = [f"## {sweep.title}", "", f"`{sweep.scenario}{fixed}`, varying `{sweep.key}`.", ""]
    lines += [
        "| | " + " | ".join(f"{value:g}" for value in sweep.values) + " |",
        "|---" * (len(sweep.values) + 1) + "|",
    ]
    for label, points in curves.items():
        name = cycle if label == "limit cycle" else label
        lines.append(f"| `{name}` | " + " | ".join(f"{point['value']:.0%}" for point in points) + " |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=256)
    episodes = parser.parse_args().episodes
    figure = Figure(figsize=(13, 6), layout="constrained")
    panels = figure.subplots(2, 4, sharey=True).ravel()
    fleets = [str(SWEEPS[-1].episodes(value, episodes)) for value in SWEEPS[-1].values]
    parts = [
        "# Where each controller fails",
        f"Contact-free success over {episodes} episodes of seed {SEED} at each point ({', '.join(fleets)} for the "
        "fleet sizes), with 95% intervals. Each panel shows the better limit cycle, chosen on another seed. "
        "`python scripts/limits.py` writes this page.",
        "![Success against speed, link loss, noise and fleet size](../images/limits.svg)",
    ]
    for axes, sweep in zip(panels, SWEEPS, strict=True):
        cycle, curves = measure(sweep, episodes)
        draw(axes, sweep, curves)
        parts.append(section(sweep, cycle, curves))
        print(parts[-1], flush=True)
    panels[-1].legend(loc="center", frameon=False, title="Success")
    figure.savefig(DOCS / "images/limits.svg", metadata={"Date": None, "Creator": None})
    (DOCS / "results/failures.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
