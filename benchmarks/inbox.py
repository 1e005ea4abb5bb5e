"""What mail programs, scanners and cameras do to the verdicts.

python -m benchmarks.inbox [wrappers | copies]

The scans and photos are simulated, from the first pages of the `pdfs` test files.
"""

import argparse
import io
import json
import logging
import string
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageFilter

from benchmarks import suites
from benchmarks.cached import judged
from noneof import Detector
from noneof.inputs.example import Example

LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits


def styled(*starts: int):
    runs = (
        chr(start + n)
        for start, size in zip(starts, (26, 26, 10), strict=True)
        for n in range(size)
    )
    table = str.maketrans(LETTERS, "".join(runs))
    return lambda text: text.translate(table)


def wrappers() -> None:
    (task,) = suites.banking()
    detector, known, unknown = Detector().fit(task.train), task.known[::6], task.unknown[::3]
    templates = json.loads((suites.DATA / "reported" / "wrappers.json").read_text())
    forms = {name: lambda text, t=t: t.format(text=text) for name, t in templates.items()}
    forms |= {
        "full width": styled(0xFF21, 0xFF41, 0xFF10),
        "bold": styled(0x1D400, 0x1D41A, 0x1D7CE),
    }
    for name, form in ({"plain": str} | forms).items():
        usual, others = (
            detector.predict([form(r.text) for r in rows]) for rows in (known, unknown)
        )
        flagged, caught = (np.mean([v.status != "known" for v in each]) for each in (usual, others))
        misfiled = np.mean(
            [v.label not in (None, r.label) for v, r in zip(usual, known, strict=True)]
        )
        print(
            f"{name}: flagged {flagged:.1%}, misfiled {misfiled:.1%}, unknowns caught {caught:.1%}"
        )


def printed(path: Path) -> Image.Image:
    page = pdfium.PdfDocument(path)[0]
    return page.render(scale=1650 / max(page.get_size())).to_pil().convert("RGB")


def grainy(pixels: np.ndarray, rng: np.random.Generator) -> Image.Image:
    noisy = (pixels + rng.normal(0, 3, pixels.shape[:2])[..., None]).clip(0, 255).astype("uint8")
    Image.fromarray(noisy).filter(ImageFilter.GaussianBlur(0.6)).save(file := io.BytesIO(), "JPEG")
    return Image.open(file)


def scanned(page: Image.Image, rng: np.random.Generator) -> Image.Image:
    askew = page.rotate(rng.uniform(-2, 2), Image.Resampling.BICUBIC, fillcolor="white")
    return grainy(np.asarray(askew) * rng.uniform(0.88, 0.98), rng)


def photographed(page: Image.Image, rng: np.random.Generator) -> Image.Image:
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
    places = (0.1 + 0.8 * corners + rng.uniform(-0.06, 0.06, (4, 2))) * page.size
    transform = cv2.getPerspectiveTransform(np.float32(corners * page.size), np.float32(places))
    table = rng.uniform(30, 130, 3).tolist()
    pixels = cv2.warpPerspective(np.asarray(page), transform, page.size, borderValue=table)
    light = np.linspace(0.95, rng.uniform(0.65, 0.9), page.height)[:, None, None] * [1, 0.97, 0.9]
    return grainy(pixels * light, rng)


def flagged(detector: Detector, paths: list[Path]) -> str:
    found = judged(detector, [Example(str(path), path=path) for path in paths])
    return f"{found.flagged.mean():.1%} of {len(found.flagged)}"


def copies(detector: Detector, folder: Path) -> None:
    files = [row.path for row in suites.rows("pdfs/test")[::3]]
    for number, path in enumerate(files):
        (first := pdfium.PdfDocument.new()).import_pages(pdfium.PdfDocument(path), [0])
        first.save(folder / f"{number}.pdf")
    print(f"flagged: first pages {flagged(detector, sorted(folder.glob('*.pdf')))}")
    for copy in (scanned, photographed):
        rng, paths = np.random.default_rng(0), [folder / f"{n}.png" for n in range(len(files))]
        for path, original in zip(paths, files, strict=True):
            copy(printed(original), rng).save(path, compress_level=1)
        print(f"flagged: {copy.__name__} {flagged(detector, paths)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["wrappers", "copies"])
    parts = parser.parse_args().parts
    logging.getLogger("noneof").setLevel(logging.ERROR)
    if "wrappers" in parts:
        wrappers()
    if "copies" in parts:
        with tempfile.TemporaryDirectory() as folder:
            copies(Detector().fit(suites.rows("pdfs/train")), Path(folder))


if __name__ == "__main__":
    main()
