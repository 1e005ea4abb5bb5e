"""Splitting batches, and a cap that is set once.

python -m benchmarks.mailroom [letters | pdfs | cap]
"""

import argparse
import logging
import random
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import tifftools

from benchmarks import suites
from benchmarks.cached import judged
from noneof import Detector
from noneof.detector.calibration import error_cap

BATCH = 12


def split(name: str, detector: Detector, files: list[Path], join) -> None:
    files, truth, called = random.Random(0).sample(files, len(files)), [], []
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, len(files), BATCH):
            batch = Path(folder, f"{start}{files[0].suffix}")
            counts = join(files[start : start + BATCH], batch)
            verdicts = detector.predict([batch], split=True)
            ranges = [range(verdict.first_page, verdict.last_page + 1) for verdict in verdicts]
            assert [page for own in ranges for page in own] == list(range(1, sum(counts) + 1))
            truth += [page == 0 for count in counts for page in range(count)]
            called += [page == own.start for own in ranges for page in own]
    right = np.mean(np.equal(truth, called))
    print(
        f"{name}: {right:.1%} of {len(truth)} pages right; always first gets {np.mean(truth):.1%}"
    )


def letters() -> None:
    def join(files: list[Path], batch: Path) -> list[int]:
        tifftools.tiff_concat(list(map(str, files)), str(batch))
        return [len(tifftools.read_tiff(file)["ifds"]) for file in files]

    train, test = (sorted((suites.DATA / "letters" / part).iterdir()) for part in ("train", "test"))
    split("letters", Detector().fit(train), test, join)


def pdfs() -> None:
    rng = random.Random(0)

    def join(files: list[Path], batch: Path) -> list[int]:
        joined, counts = pdfium.PdfDocument.new(), []
        for pdf in map(pdfium.PdfDocument, files):
            counts.append(min(rng.choice([1, 2]), len(pdf)))
            joined.import_pages(pdf, list(range(counts[-1])))
        joined.save(batch)
        return counts

    test = [row.path for row in suites.rows("pdfs/test")]
    split("pdfs", Detector().fit(suites.rows("pdfs/train")), test, join)


@cache
def banking() -> tuple[Detector, suites.Task]:
    (task,) = suites.banking()
    return Detector().fit(task.train), task


def capped(detector: Detector, known: list, unknown: list, max_error: float) -> None:
    """200 random splits with 10% unknown. The first is checked against `calibrate`."""
    rows = known + unknown
    found = judged(detector, rows)
    wrong = np.array(
        [v.closest != row.label for v, row in zip(found.verdicts(), rows, strict=True)]
    )
    risks, results = found.risks, []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        others = len(known) + rng.choice(len(unknown), len(known) // 9, replace=False)
        sample, rest = np.split(rng.permutation(np.r_[np.arange(len(known)), others]), [1000])
        accepted = sample[~found.flagged[sample]]
        limit = error_cap.largest_safe_risk(risks[accepted], wrong[accepted], max_error, 0.1)
        filed = ~found.flagged[rest] & (risks[rest] <= limit)
        results.append((filed.mean(), filed.any() and wrong[rest][filed].mean() > max_error))
        if seed == 0:
            public = detector.calibrate([rows[n] for n in sample], max_error=max_error)
            assert abs(judged(public, rows).filed[rest].mean() - filed.mean()) < 0.01
    filed, passed = np.mean(results, axis=0)
    print(f"cap {max_error:.0%}: {filed:.1%} filed; errors pass the cap in {passed:.1%} of splits")


def cap() -> None:
    detector, task = banking()
    capped(detector, task.known, task.unknown, 0.05)


def main() -> None:
    parts = {part.__name__: part for part in (letters, pdfs, cap)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
