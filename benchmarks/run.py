"""Time each command cold and warm with its peak memory, then the engine beside its peers.

    python benchmarks/run.py [--only WORD]... [--jaxmarl PYTHON] [--benchmarl PYTHON]

Cold is with an empty compilation cache. A peer runs only if the Python that has it installed is given.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMANDS = [
    "--help",
    "scenarios",
    "run encircle-6v2",
    "run guard-9v3",
    "run encircle-80v20",
    "evaluate encircle-6v2 --episodes 1",
    "evaluate encircle-6v2 --episodes 1000",
    "evaluate encircle-6v2 --episodes 10000",
    "evaluate guard-6v2 --episodes 1000 --out out",
    "train encircle-6v2 --out out",
    "train encircle-6v2 --method masac --steps 100000 --out out",
    "train guard-6v2 --method two-stage --steps 100000 --out out",
    "reproduce encirclement --out out",
    "reproduce interception --out out",
]


def timed(command, cache):
    """Seconds, peak MiB and the last line printed, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            sys.exit(f"{shlex.join(command)} failed")
        output.seek(0)
        return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.readlines()[-1].strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", help="run only the lines that contain this")
    parser.add_argument("--jaxmarl")
    parser.add_argument("--benchmarl")
    args = parser.parse_args()
    scripts = [
        (sys.executable, "env_step.py --worlds 1024"),
        (sys.executable, "env_step.py --worlds 4096"),
        (args.jaxmarl, "peer_jaxmarl.py --worlds 1024"),
        (args.jaxmarl, "peer_jaxmarl.py --worlds 4096"),
        (sys.executable, "ppo.py"),
        (args.benchmarl, "peer_benchmarl.py mappo"),
        (sys.executable, "masac.py"),
        (args.benchmarl, "peer_benchmarl.py masac"),
        (sys.executable, "fleet.py"),
        (sys.executable, "adapters.py"),
        (sys.executable, "readers.py"),
    ]

    def wanted(line):
        return not args.only or any(word in line for word in args.only)

    print(f"{'seacordon':62}{'cold s':>8}{'warm s':>8}{'peak MiB':>10}")
    for line in filter(wanted, COMMANDS):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (timed([sys.executable, "-m", "seacordon", *line.split()], cache) for _ in range(2))
        print(f"{line:62}{cold[0]:8.1f}{warm[0]:8.1f}{max(cold[1], warm[1]):10.0f}", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        for python, line in scripts:
            if python and wanted(line):
                _, peak, figures = timed([python, str(HERE / line.split()[0]), *line.split()[1:]], cache)
                print(f"{line}: {figures}, peak {peak:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
