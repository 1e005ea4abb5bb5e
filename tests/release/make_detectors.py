"""Writes the tiny detectors that stand for this format: python -m tests.release.make_detectors

Run it once for each new format. The folders of released formats are never written again.
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

from noneof import Detector
from noneof.detector.storage.folder import FORMAT
from noneof.scorers.registry import SCORERS
from noneof.verdict import as_row
from tests import tiny
from tests.samples import write_pdf

SAVED = Path(__file__).parent / "saved"
TEXTS = [
    *tiny.TEXTS[::20],
    "Dear team,\nMY PACREL is late - again!\n\nKind regards,\nAda",
    "%% ## ^^",
    "my order " * 200,
    "",
]
JUNK = [f"{'#%& zq' * (n % 7 + 1)} {'x' * n}" for n in range(40)]
FIELDS = [{"queue": label, "desk": label[0], "tags": ["all", label[:3]]} for label in tiny.LABELS]


def inputs_of(name: str, folder: Path) -> list:
    return sorted((folder / "pages").iterdir()) if name == "documents" else TEXTS


def learned(detector: Detector) -> Detector:
    """With "other" rows, a correction, traffic, a calibration set and a cap on errors."""
    ruled = detector.update([*JUNK[:3], tiny.TEXTS[20]], ["other"] * 4, unknown_label="other")
    calibrated = ruled.adapt(JUNK[3:]).calibrate([f"{text} now" for text in tiny.TEXTS])
    sample = [f"{text} today" for text in tiny.TEXTS]
    return calibrated.calibrate(sample, tiny.LABELS, max_error=0.8)


def main() -> None:
    (folder := SAVED / f"format-{FORMAT}").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        bert, vit = (tiny.make(family, Path(f"tiny-{family}")) for family in ("bert", "vit"))
        files = [write_pdf(Path(f"{n}.pdf"), [[text]]) for n, text in enumerate(tiny.TEXTS[::4])]
        shutil.copy(files[0], write_pdf(folder / "pages" / "known.pdf"))
        write_pdf(
            folder / "pages" / "two pages.pdf", [[tiny.TEXTS[1]], ["zebra quartz jinx 4711"] * 30]
        )
        views = [
            {"scorer": {"name": name} | {"directions": 20} if name == "irw" else name}
            for name in SCORERS
        ]
        masks = {"name": "ahm", "count": 2, "trials": 3, "fold": False}
        habits = {"ignore": ["courtesy", "typos", "case", "punctuation"]}
        detectors = {
            "text": Detector(model=bert, text=habits).fit(tiny.TEXTS, tiny.LABELS),
            "scorers": Detector(
                model=bert, views=views, passes=masks, finetune=True, training={"epochs": 2}
            ).fit(tiny.TEXTS, tiny.LABELS),
            "documents": Detector(
                model=bert, documents={"vision_model": vit, "layout_grid": 4}
            ).fit(files, tiny.LABELS[::4]),
        }
        detectors["learned"] = learned(Detector(model=bert).fit(tiny.TEXTS, tiny.LABELS))
        context = [{"plan": label[-1]} for label in tiny.LABELS]
        detectors["fields"] = Detector(model=bert).fit(tiny.TEXTS, FIELDS, context=context)
        for name, detector in detectors.items():
            detector.save(folder / name)
            rows = [as_row(verdict) for verdict in detector.predict(inputs_of(name, folder))]
            lines = (
                json.dumps({k: row[k] for k in row if k not in ("id", "source")}) for row in rows
            )
            (folder / f"{name}.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
