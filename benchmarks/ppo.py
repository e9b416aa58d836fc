"""World-steps per second of whole PPO training at BenchMARL's MAPPO sizes, with an action at every control step."""

import tempfile

from timing import report

import seacordon

SIZES = {"worlds": 1024, "rollout": 32, "ppo.widths": [128, 128], "ppo.epochs": 4, "ppo.minibatches": 8}
PLAIN = {"env.actions": "thrust", "env.hold_s": 0.0, "log_every": 1}

with tempfile.TemporaryDirectory() as folder:
    overrides = {f"train.{key}": value for key, value in (SIZES | PLAIN).items()} | {"control.safety": False}
    metrics = seacordon.train("encircle-6v2", out=folder, steps=9 * 1024 * 32, overrides=overrides).metrics
steps, seconds = metrics["steps"], metrics["seconds"]
report(world_steps_per_s=(steps[-1] - steps[0]) / (seconds[-1] - seconds[0]), first_update_s=seconds[0])
