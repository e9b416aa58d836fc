"""Train a policy from a recipe, with a training folder under --out for each round.

python recipes/run.py recipes/learned-skiff.toml --out runs/skiff

Each round starts from the policy of the one before. Repeat the command to go on after a stop.
"""

import argparse
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

import seacordon
from seacordon.errors import DivergedError, InputError, naming
from seacordon.scenario.dotted import flattened
from seacordon.scenario.fields import Settings, validated
from seacordon.scenario.load import read_toml
from seacordon.scenario.plugin_settings import refuse_code
from seacordon.storage.atomic import write_atomic
from seacordon.studies.train import Request
from seacordon.world.rng import checked_seed

STARTS = {"ppo": ["train.start"], "self-play": ["train.start", "train.targets.start"]}


class Round(Settings):
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$")]  # of its folder
    steps: Annotated[int, Field(ge=1)]
    set: dict[str, Any] = {}


class Recipe(Settings):
    format: Literal[1] = 1
    scenario: str
    method: str = "ppo"
    seed: int = 0
    set: dict[str, Any] = {}  # for every round
    round: Annotated[list[Round], Field(min_length=1)]

    def overrides(self, one: Round) -> dict[str, Any]:
        return flattened(self.set) | flattened(one.set)


def read(path: Path, out: Path) -> Recipe:
    """Every round is checked now, so that a mistake in the last does not wait for the others to train."""
    data = read_toml(path)
    with naming(path):
        recipe = validated(Recipe, data)
        checked_seed(recipe.seed)
        if len({one.name for one in recipe.round}) < len(recipe.round):
            raise InputError("each round needs a name of its own")
        if len(recipe.round) > 1 and recipe.method not in STARTS:
            raise InputError(f"{recipe.method} cannot go on from an earlier round, so it takes one round")
    for number, one in enumerate(recipe.round):
        overrides = recipe.overrides(one)
        refuse_code(path, overrides)
        with naming(f"{path}, round {one.name}"):
            for key in overrides.keys() & set(STARTS[recipe.method] if number else ()):
                raise InputError(f"{key} is for the first round only; the others start from the round before")
            request = Request.checked(recipe.scenario, recipe.method, one.steps, overrides, tensorboard=False)
            job, _ = request.job(out / ".untrained", recipe.seed)  # it writes nothing
            job.method.runners(job.scenario, job.settings)
    return recipe


def train(recipe: Recipe, out: Path) -> Path:
    """The last round's folder."""
    start: dict[str, str] = {}
    for number, one in enumerate(recipe.round, 1):
        print(f"Round {number} of {len(recipe.round)}: {one.name}", flush=True)
        done = seacordon.train(
            recipe.scenario,
            recipe.method,
            out=out / one.name,
            steps=one.steps,
            seed=recipe.seed,
            resume=True,
            overrides=recipe.overrides(one) | start,
            progress=True,
        )
        write_atomic(done.folder / "report.html", done.page())
        start = dict.fromkeys(STARTS.get(recipe.method, ()), str(done.folder))
    return done.folder


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipe", type=Path, help="a TOML file")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the rounds")
    options = parser.parse_args(arguments)
    try:
        print(f"The policy is in {train(read(options.recipe, options.out), options.out)}")
    except (InputError, OSError, DivergedError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1 if isinstance(error, DivergedError) else 2
    except KeyboardInterrupt:
        print("Stopped. Repeat the command to go on.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
