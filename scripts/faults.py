"""Put faults that are common in this field into a copy of the source, one at a time, and see a test catch each.

    python scripts/faults.py [WORD]...      only the faults whose names hold one of these words
    python scripts/faults.py --check        only that each fault still fits the source and names a test

The tests must pass without the faults, which `make test` shows.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
FAULTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def misfits(root):
    for name, fault in FAULTS.items():
        module, test = re.split(r"::|\[", fault["test"])[:2]
        if (root / "src/seacordon" / fault["file"]).read_text(encoding="utf-8").count(fault["old"]) != 1:
            yield f"{name}: its old text is not in {fault['file']} exactly once"
        if f"def {test}(" not in (root / "tests" / module).read_text(encoding="utf-8"):
            yield f"{name}: there is no test {test}"


def caught(root, fault):
    """The test's complaint, or None if it passes."""
    path = root / "src/seacordon" / fault["file"]
    sound = path.read_text(encoding="utf-8")
    path.write_text(sound.replace(fault["old"], fault["new"]), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-x", "-q", "--tb=short", f"tests/{fault['test']}"]
    done = subprocess.run(
        command, cwd=root, env=os.environ | {"PYTHONPATH": str(root / "src")}, capture_output=True, text=True
    )
    path.write_text(sound, encoding="utf-8")
    if done.returncode == 0:
        return None
    complaints = re.findall(r"^E +(.*)", done.stdout, re.MULTILINE)
    if "1 failed" not in done.stdout or re.search(r"\b(Name|Syntax|Import|Attribute|Type)Error", " ".join(complaints)):
        sys.exit(f"the fault broke the code, or the test did not run:\n{done.stdout}{done.stderr}")
    return complaints[0][:70]


def main(words):
    if problems := list(misfits(ROOT)):
        sys.exit("\n".join(problems))
    if words == ["--check"]:
        return
    survivors = 0
    with tempfile.TemporaryDirectory() as scratch:
        for folder in ("src", "benchmarks", "tests", "scripts", "examples"):
            shutil.copytree(ROOT / folder, Path(scratch) / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", scratch)
        for name, fault in FAULTS.items():
            if not words or any(word in name for word in words):
                complaint = caught(Path(scratch), fault)
                survivors += complaint is None
                print(f"{'caught  ' if complaint else 'SURVIVED'} {name}: {complaint or fault['test']}", flush=True)
    sys.exit(survivors)


if __name__ == "__main__":
    main(sys.argv[1:])
