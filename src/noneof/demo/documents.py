"""Draws invoices, letters and lab reports, and a few documents that are none of those."""

import io
import random
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pikepdf
import pypdfium2
from PIL.Image import Resampling

_FIRMS = ["Workshop", "Supplies", "Trading", "Services", "Logistics", "Joinery"]
_PLACES = ["Harbour", "Northfield", "Riverside", "Old Mill", "Hilltop", "Meadow", "Station"]
_GOODS = [
    "Copy paper",
    "Toner",
    "Oak shelf",
    "Labour",
    "Cable ties",
    "Desk lamp",
    "Freight",
    "Paint",
]
_TESTS = ["Nitrate", "Chloride", "Lead", "Copper", "Hardness", "Sulphate", "Iron", "Fluoride"]
_SENTENCES = [
    "Thank you for your letter of last week, which we read with care.",
    "We are writing to confirm the arrangements that we discussed.",
    "We regret the delay and apologise for any trouble it has caused.",
    "Our office will be in touch as soon as a date has been agreed.",
    "Please let us know whether the enclosed terms are acceptable.",
    "The committee considered your request at its latest meeting.",
    "We look forward to working with you in the coming year.",
    "Do not hesitate to write again if anything remains unclear.",
]
_PER_CLASS = 14


class _Sheet:
    """An A4 page that is filled from the top. Its `steps` are in PDF's own language."""

    def __init__(self, rng: random.Random) -> None:
        self.steps, self.rng = list[str](), rng
        self.font = rng.choice(["Helvetica", "Times-Roman", "Courier"])
        self.left, self.top = rng.randint(45, 75), rng.randint(740, 790)
        self.firm = f"{rng.choice(_PLACES)} {rng.choice(_FIRMS)}"

    def line(self, *cells: object, size: int = 11, rule: bool = False, gap: int = 0) -> None:
        for column, cell in enumerate(cells):
            self.steps.append(
                f"BT /F {size} Tf {self.left + 125 * column} {self.top} Td ({cell}) Tj ET"
            )
        if rule:
            self.steps.append(f"{self.left} {self.top - 5} m 545 {self.top - 5} l S")
        self.top -= int(1.7 * size) + gap

    def as_pdf(self) -> bytes:
        pdf, name = pikepdf.new(), pikepdf.Name
        page = pdf.add_blank_page(page_size=(595, 842))
        font = pikepdf.Dictionary(
            Type=name.Font, Subtype=name.Type1, BaseFont=name(f"/{self.font}")
        )
        page.add_resource(font, name.Font, name.F)
        page.Contents = pdf.make_stream("\n".join(self.steps).encode())
        pdf.save(file := io.BytesIO(), deterministic_id=True)
        return file.getvalue()


def _invoice(sheet: _Sheet) -> None:
    rng = sheet.rng
    sheet.line(f"INVOICE {rng.randint(1000, 9999)}", size=rng.randint(18, 26))
    sheet.line(f"From: {sheet.firm}, {rng.randint(1, 90)} {rng.choice(_PLACES)} Road", gap=25)
    sheet.line("Item", "Quantity", "Unit price", "Amount", rule=True)
    goods = rng.sample(_GOODS, rng.randint(3, 8))
    items = [(good, rng.randint(1, 9), rng.randint(4, 90)) for good in goods]
    for good, count, price in items:
        sheet.line(good, count, f"{price}.00", f"{count * price}.00", rule=True)
    sheet.line("", "", "Total due", f"{sum(count * price for _, count, price in items)}.00", gap=25)
    sheet.line(f"Please pay within {rng.choice([14, 30, 60])} days by bank transfer.")


def _letter(sheet: _Sheet) -> None:
    rng = sheet.rng
    sheet.line(sheet.firm, size=15)
    sheet.line(f"{rng.randint(1, 28)} {rng.choice(['March', 'June', 'October'])} 2025", gap=30)
    sheet.line(rng.choice(["Dear Sir or Madam,", "Dear customer,", "Dear colleagues,"]), gap=10)
    for sentence in rng.sample(_SENTENCES, rng.randint(4, 8)):
        sheet.line(sentence, gap=rng.choice([0, 0, 12]))
    sheet.line(rng.choice(["Yours faithfully,", "Kind regards,"]), gap=25)
    sheet.line("The office manager")


def _lab_report(sheet: _Sheet) -> None:
    rng = sheet.rng
    sheet.line("Water analysis report", size=rng.randint(16, 22), rule=True)
    sheet.line(f"Sample {rng.randint(100, 999)}, taken at {rng.choice(_PLACES)} well", gap=15)
    for test in rng.sample(_TESTS, rng.randint(5, 8)):
        result = rng.uniform(1, 50)
        sheet.steps.append(f"{sheet.left + 260} {sheet.top} {4 * result:.1f} 9 re B")
        sheet.line(test, f"{result:.1f} mg/l", gap=10)
    sheet.line("The laboratory found all results within the limits for drinking water.")


def _poem(sheet: _Sheet) -> None:
    sheet.left, sheet.top = 170, 560
    sheet.line("Low Tide", size=24, gap=15)
    for verse in (
        "The sea has left its coat behind,",
        "all buttons, weed and shell;",
        "the gulls go through the pockets",
        "for a tale they cannot tell.",
    ):
        sheet.line(verse, size=14)


def _poster(sheet: _Sheet) -> None:
    # A very wide dot with round ends is a sun.
    sheet.steps.append("0.95 0.6 0.1 RG 380 w 1 J 300 330 m 300 330.1 l S 0.1 0.1 0.4 rg")
    sheet.line("SUMMER FAIR", size=60)
    sheet.line("Music, cake and kites", size=32)


def write_documents(folder: Path) -> tuple[Path, Path]:
    """A folder with a subfolder for each class, and an inbox to judge."""
    train, inbox = folder / "train", folder / "inbox"
    for draw in (_invoice, _letter, _lab_report):
        name = draw.__name__.strip("_")
        for number in range(1, _PER_CLASS + 1):
            suffix = ".png" if number % 4 == 0 else ".pdf"
            _write(train / name / f"{name}-{number:02}{suffix}", draw)
        _write(inbox / f"{name}.{'jpg' if draw is _letter else 'pdf'}", draw)
    _write(inbox / "poem.pdf", _poem)
    _write(inbox / "poster.png", _poster)
    _write(inbox / "blank.pdf", lambda sheet: None)
    return train, inbox


def _write(path: Path, draw: Callable[[_Sheet], None]) -> None:
    """A PDF, or for any other suffix a slightly crooked grey scan of one."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draw(sheet := _Sheet(rng := random.Random(path.name)))
    if path.suffix == ".pdf":
        path.write_bytes(sheet.as_pdf())
        return
    with closing(pypdfium2.PdfDocument(sheet.as_pdf())) as document:
        scan = document[0].render(scale=1.5).to_pil().convert("L")
    scan.rotate(rng.uniform(-1, 1), Resampling.BICUBIC, fillcolor=255).save(path)
