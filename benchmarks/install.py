"""A real plain install from a wheel: its size, and the time and memory of `init` on 300 texts.

python -m benchmarks.install FOLDER [--beside PROGRAM ...]

`--beside` takes the command that starts another release, which is then timed in turns with it.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from benchmarks import suites

ROOT = Path(__file__).parents[1]


def installed(folder: Path) -> Path:
    wheels = folder / "wheels"
    subprocess.run(
        [sys.executable, "-m", "pip", "-q", "wheel", "--no-deps", "-w", wheels, ROOT], check=True
    )
    venv.create(folder / "env", with_pip=True, clear=True)
    pip = folder / "env/bin/pip", "-q", "install", "--constraint", ROOT / "constraints.txt"
    subprocess.run([*pip, *wheels.glob("*.whl")], check=True)
    size = sum(file.lstat().st_size for file in (folder / "env").rglob("*"))
    print(f"a plain install, compiled: {size / 1e6:.0f} MB")
    return folder / "env/bin/noneof"


def init(program: list, table: Path) -> tuple[float, float]:
    """Seconds and peak MB, from an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        command, began = [*program, "init", f"{scratch}/w", "--data", table], time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(
            command, env=os.environ | {"NONEOF_CACHE": f"{scratch}/cache"}, **quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return time.perf_counter() - began, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--beside", nargs="+")
    arguments = parser.parse_args()
    programs = [[installed(arguments.folder)], *filter(None, [arguments.beside])]
    rows = suites.rows("banking77/train")
    labels = sorted({row.label for row in rows})[:10]
    sample = random.Random(0).sample([row for row in rows if row.label in labels], 300)
    with (table := arguments.folder / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((row.text, row.label) for row in sample)])
    turns = [[init(program, table) for program in programs] for _ in range(3)]
    for program, own in zip(programs, zip(*turns, strict=True), strict=True):
        seconds, peak = sorted(own)[1]
        print(f"init on 300 texts, {program[-1]}: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    main()
