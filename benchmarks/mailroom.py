"""Splitting scanned batches into their documents.

python -m benchmarks.mailroom [letters | pdfs]
"""

import argparse
import logging
import random
import tempfile
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import tifftools

from benchmarks import suites
from noneof import Detector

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


def main() -> None:
    parts = {part.__name__: part for part in (letters, pdfs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    logging.getLogger("noneof").setLevel(logging.ERROR)
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
