"""Seconds of PPO training at a GPU's size, compiling aside, and the policy's success on 1,000 unseen episodes."""

import tempfile

from timing import report

import seacordon

for seed in range(3):
    with tempfile.TemporaryDirectory() as folder:
        overrides = ["train.worlds=1024", "train.log_every=1"]
        training = seacordon.train("encircle-6v2", out=folder, steps=4_000_000, seed=seed, overrides=overrides)
        found = seacordon.evaluate("encircle-6v2", training, 1000, 2027).controllers[folder]
    seconds = training.metrics["seconds"]  # at the end of each turn; the first turn compiles
    report(
        seed=seed,
        first_turn_s=float(seconds[0]),
        training_s=float((seconds[-1] - seconds[0]) * len(seconds) / (len(seconds) - 1)),
        success_percent=100 * found["success"]["value"],
        median_s=(found["time_s"] or {}).get("value"),
    )
