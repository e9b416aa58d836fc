"""The manual's promises: the tutorial as written, the links, and the training recipes."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from seacordon.policies.weights import SHIPPED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
RECIPES = sorted((ROOT / "recipes").glob("*.toml"))
RUNNER = runpy.run_path(str(ROOT / "recipes/run.py"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def follow(page, folder):
    """Do what a page says, in order: save each block that starts with a file's name, and run each command."""
    demo = re.search(r"^demo:.*\n\t\$\(BIN\)/(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    printed = ""
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "text":  # what the last command printed, with ... for whatever may vary
            for line in text.splitlines():
                assert re.search(".*".join(map(re.escape, line.split("..."))), printed), printed
        elif language != "sh":
            (folder / re.match(r"# (\S+)\n", text)[1]).write_text(text, encoding="utf-8")
        else:
            for line in text.splitlines():
                if line == "source .venv/bin/activate":  # this interpreter stands in for that one
                    continue
                program, *words = shlex.split(demo if line == "make demo" else line)
                command = [sys.executable, *{"seacordon": ["-m", "seacordon"], "python": []}[program], *words]
                done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                assert done.returncode == 0, f"{line}\n{done.stderr}"
                printed = done.stdout


@pytest.mark.slow
def test_the_tutorial_runs_as_written_and_gives_what_it_promises(tmp_path):
    follow(ROOT / "docs/tutorial.md", tmp_path)

    def found(folder, controller, metric):
        scores = json.loads((tmp_path / "runs" / folder / "evaluation.json").read_text())["controllers"]
        return scores[controller][metric]["value"]

    pages = {path.parent.name for path in tmp_path.glob("runs/*/report.html")}
    assert len(pages - {"held", "compare", "mine", "policy", "score"}) == 1 and len(pages) == 6  # one is the demo's
    assert found("compare", "slots", "success") >= 0.95
    assert found("compare", "pursuit", "success") <= 0.1
    assert found("mine", "mine:ring", "success") >= 0.8
    assert found("score", "runs/policy", "success") >= 0.9
    assert found("score", "runs/policy", "time_s") > found("score", "slots", "time_s")


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert not [page for page in PAGES[1:] if f"]({page.relative_to(ROOT).as_posix()})" not in readme]


def test_every_shipped_policy_has_a_recipe():
    texts = [recipe.read_text() for recipe in RECIPES]
    assert not [path.name for path in SHIPPED.glob("*.safetensors") if not any(f" {path.name}" in t for t in texts)]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.stem)
def test_every_recipe_is_accepted_without_training(recipe, tmp_path):
    assert RUNNER["read"](recipe, tmp_path).round
    assert not list(tmp_path.iterdir())


TINY = """
scenario = "encircle-6v2"
set.train = { worlds = 4, shards = 1, rollout = 4, ppo.minibatches = 1, ppo.epochs = 1 }

[[round]]
name = "first"
steps = 80
set.train.ppo.widths = [8]

[[round]]
name = "second"
steps = 160
"""


def cook(text, folder):
    (folder / "recipe.toml").write_text(text)
    return RUNNER["main"]([str(folder / "recipe.toml"), "--out", str(folder / "out")])


@pytest.mark.slow
def test_a_round_starts_from_the_one_before_and_repeating_the_command_goes_on(tmp_path):
    first, second = tmp_path / "out/first", tmp_path / "out/second"
    assert cook(TINY, tmp_path) == 0
    settings = json.loads((second / "settings.json").read_text())["train"]
    assert (settings["start"], settings["ppo"]["widths"]) == (str(first), [8])

    before = [(folder / "policy.safetensors").read_bytes() for folder in (first, second)]
    assert cook(TINY.replace("160", "320"), tmp_path) == 0
    assert (first / "policy.safetensors").read_bytes() == before[0]
    assert (second / "policy.safetensors").read_bytes() != before[1]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("scenario = ", "recipe.toml"),
        ('scenario = "encircle-6v2"', "round"),
        (TINY.replace("steps = 160", "step = 160"), "step"),
        (TINY.replace("160", "0"), "steps"),
        (TINY.replace("second", "first"), "a name of its own"),
        (TINY.replace("second", "a/b"), "name"),
        ('method = "masac"' + TINY, "takes one round"),
        (TINY + 'set.train.start = "learned"', "first round only"),
        (TINY + "set.train.ppo.entrpy = 0", "round second: .*entropy"),
        (TINY + "set.train.env.weights.contct = 1", "round second: .*contact"),
        (TINY + 'set.train.env.reward = "mine:pay"', "code"),
    ],
    ids=lambda value: "" if "scenario" in value else value,
)
def test_a_bad_recipe_is_refused_before_any_round_is_trained(text, said, tmp_path, capsys):
    assert cook(text, tmp_path) == 2
    assert re.search(said, capsys.readouterr().err)
    assert not (tmp_path / "out").exists()
