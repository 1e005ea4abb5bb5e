"""Pictures and speech with real weights, from folders of files.

python -m benchmarks.media FOLDER

The pictures are the `scans` pages, seen by a vision model alone. The speech is synthetic: espeak-ng
reads clinc requests aloud, in several voices.
"""

import logging
import random
import subprocess
import sys
from pathlib import Path

from benchmarks.quality import measure, show
from benchmarks.suites import Task, rows, scans_ocr
from noneof.inputs.sources import read_data
from noneof.inputs.tables.columns import Columns

INTENTS = ["balance", "book_flight", "recipe", "timer", "weather"]


def spoken(examples, folder: Path):
    rng = random.Random(0)
    for number, example in enumerate(examples):
        (file := folder / example.label / f"{number}.wav").parent.mkdir(parents=True, exist_ok=True)
        voice = rng.choice(["en-us", "en-gb", "en-us+f3", "en-gb+m3"])
        command = [
            "espeak-ng",
            "--stdin",
            "-v",
            voice,
            "-s",
            str(rng.randint(140, 180)),
            "-w",
            file,
        ]
        subprocess.run(command, input=example.text, text=True, check=True)
    return list(read_data(folder, Columns()))


def main() -> None:
    logging.getLogger("noneof").setLevel(logging.ERROR)
    folder, rng = Path(sys.argv[1]), random.Random(0)
    train, test = (
        [r for r in rows(f"clinc150/{p}") if r.label in INTENTS] for p in ("train", "test")
    )
    parts = {"train": (train, 100), "known": (test, 50), "unknown": (rows("clinc150/ood"), 50)}
    speech = Task(
        "speech", *(spoken(rng.sample(*part), folder / name) for name, part in parts.items())
    )
    show("speech, whisper-tiny", [measure(speech, model="openai/whisper-tiny")])
    show("pictures, dinov2-small", [measure(next(scans_ocr()), model="facebook/dinov2-small")])


if __name__ == "__main__":
    main()
