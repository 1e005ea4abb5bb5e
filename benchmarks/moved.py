"""What an int8 detector's verdicts do on another kind of CPU, which QEMU emulates.

python -m benchmarks.moved DETECTOR [--cpu Haswell] [--rows 300]
"""

import argparse
import json
import random
import subprocess
import sys

import numpy as np

from benchmarks.suites import rows


def verdicts(detector: str, texts: list[str], *emulator: str) -> list[dict]:
    command = *emulator, sys.executable, "-m", "noneof", "predict", detector, "-"
    lines = "\n".join(json.dumps({"text": text}) for text in texts)
    run = subprocess.run(
        [*command, "--format", "jsonl"], input=lines, capture_output=True, text=True, check=True
    )
    return list(map(json.loads, run.stdout.splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", help="one that is fitted on clinc")
    parser.add_argument("--cpu", default="Haswell", help="a name from `qemu-x86_64 -cpu help`")
    parser.add_argument("--rows", type=int, default=300)
    arguments = parser.parse_args()
    texts = [row.text for row in random.Random(0).sample(rows("clinc150/test"), arguments.rows)]
    here = verdicts(arguments.detector, texts)
    # QEMU 7.2 gets NumPy's AVX2 sorting wrong. ONNX Runtime and BLAS still use AVX2.
    emulator = "qemu-x86_64", "-cpu", arguments.cpu, "-E", "NPY_DISABLE_CPU_FEATURES=X86_V3"
    there = verdicts(arguments.detector, texts, *emulator)

    def both(field: str) -> np.ndarray:
        return np.array([[row[field] for row in run] for run in (here, there)])

    scores, flagged, closest = both("score"), both("status") == "unknown", both("closest")
    moves = (scores[1] - scores[0]) / scores[0].std()
    print(
        f"flagged: {flagged[0].sum()} here and {flagged[1].sum()} there, of {len(texts)}; "
        f"{np.sum(flagged[0] != flagged[1])} statuses and {np.sum(closest[0] != closest[1])} classes "
        f"differ; scores move by {moves.mean():+.4f} ± {moves.std():.4f} of their deviation, "
        f"and {np.abs(moves).max():.3f} at most"
    )


if __name__ == "__main__":
    main()
