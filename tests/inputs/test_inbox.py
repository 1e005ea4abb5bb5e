"""Mail, office files and paper, as an inbox holds them."""

import csv
import io
import json
import mailbox
import re
import shutil
import zipfile
from email.message import EmailMessage
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

from benchmarks.suites import DATA
from noneof import Detector, NoneofError
from noneof.detector.config.choices import Choices
from noneof.detector.config.presets import DOCUMENTS
from noneof.detector.config.settings import Documents
from noneof.errors import UnreadableError
from noneof.inputs.documents.pages import PageSource
from noneof.inputs.example import Example
from noneof.inputs.media import screened
from noneof.sklearn import NoneofClassifier
from noneof.support.cache import Cache
from tests import tiny
from tests.samples import blobs, needs_data, same_verdicts, write_pdf

REPORTED = DATA / "reported"
EXPECTED = json.loads((REPORTED / "expected.json").read_text()) if REPORTED.exists() else []


def mail(body, subject="", subtype="plain", charset="utf-8", files=()):
    message = EmailMessage()
    message["From"], message["Subject"] = "kim@example.com", subject
    message.set_content(body, subtype=subtype, charset=charset, cte="base64")
    for name, content in files:
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def write_docx(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}">{body}</w:document>')
    return path


def read_pages(path, **settings):
    return PageSource(Documents(**settings), None, Cache(False)).read(Example("x", path=path)).pages


def check_reported(record, ocr_letters):
    path, russian = REPORTED / record["file"], "russian" in record["file"]
    if record["status"] == "unreadable":
        with pytest.raises(UnreadableError, match="XFA"):
            read_pages(path)
        return
    if russian and not shutil.which("tesseract"):
        pytest.skip("Tesseract is not installed")
    if record["pages_read"]:
        (page,) = read_pages(
            path, **{"language": "rus"} if russian else {"ocr_letters": ocr_letters}
        )
        text = " ".join(page.words.texts)
        assert not page.words.unread
        assert russian or np.percentile(page.image.convert("L"), 15) > 245, "the paper is white"
    else:
        text = next(screened(Example("x", path=path), "text")).text
    assert {word.lower() for word in record["words"]} <= set(re.findall(r"\w+", text.lower()))


@needs_data
@pytest.mark.parametrize("record", EXPECTED, ids=lambda record: record["file"])
def test_a_reported_file_gives_what_its_index_asks(record):
    """With OCR as the default detector sets it. benchmarks/floors.py reads in full detail."""
    check_reported(record, Choices(None, {}).config(DOCUMENTS).documents.ocr_letters)


@needs_data
def test_a_script_that_is_not_read_is_reported():
    assert read_pages(REPORTED / "russian-scan.jpg")[0].words.unread


def test_mail_word_and_html_files_are_judged_as_their_texts(detector, tmp_path):
    text = tiny.TEXTS[0]
    (tmp_path / "a.eml").write_bytes(mail(f"<p>{text}</p>", "Re:", "html", "iso-8859-2").as_bytes())
    box = mailbox.mbox(tmp_path / "b.mbox")
    for _ in range(2):
        box.add(mail(text))
    box.close()
    write_docx(tmp_path / "c.docx", text)
    (tmp_path / "d.html").write_text(f"<title>Form</title><script>x</script>{text}")
    (tmp_path / "e.docx").write_text("no archive")
    (tmp_path / "f.msg").write_text("no Outlook file")
    *read, word, outlook = detector.explain(tmp_path)
    assert [each.read_text for each in read] == [text] * 5
    assert read[2].verdict.id.endswith("b.mbox#2")
    assert all("damaged" in each.verdict.error for each in (word, outlook))


@pytest.fixture(scope="module")
def documents(model, tmp_path_factory):
    """Fitted on PDFs, with some Word files among them."""
    folder = tmp_path_factory.mktemp("documents")
    for number, (text, label) in enumerate(zip(tiny.TEXTS[::2], tiny.LABELS[::2], strict=True)):
        name = folder / label / str(number)
        write_pdf(name.with_suffix(".pdf"), [[text]]) if number % 5 else write_docx(
            name.with_suffix(".docx"), text
        )
    return Detector(model=model(), documents={"vision_model": model("vit")}, false_alarm=0.1).fit(
        folder
    )


def test_files_without_an_image_keep_the_rate_and_their_classes(documents, tmp_path):
    texts, labels = tiny.TEXTS[1::2], tiny.LABELS[1::2]
    files = [write_docx(tmp_path / f"{number}.docx", text) for number, text in enumerate(texts)]
    Workbook().save(empty := tmp_path / "empty.xlsx")
    strange = write_docx(tmp_path / "strange.docx", "zebra quartz jinx 4711 " * 9)
    *verdicts, odd, blank = documents.predict([*files, strange, empty])
    assert np.mean([verdict.status == "unknown" for verdict in verdicts]) < 0.2
    assert 0.35 < np.mean([verdict.p_value for verdict in verdicts]) < 0.65
    # Of five classes, by a random model.
    assert np.mean([v.closest == label for v, label in zip(verdicts, labels, strict=True)]) > 0.45
    assert (odd.status, odd.text_source, blank.status) == ("unknown", "text file", "unreadable")
    documents.save(tmp_path / "saved")
    same_verdicts(Detector.load(tmp_path / "saved").predict(files[:3]), verdicts[:3])


def test_each_attachment_gets_a_row(documents, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", [[tiny.TEXTS[1]]])
    files = [("../a.pdf", pdf.read_bytes()), ("run.exe", b"MZ")]
    (tmp_path / "m.eml").write_bytes(mail("Attached.", files=files).as_bytes())
    (tmp_path / "bare.eml").write_bytes(mail(tiny.TEXTS[1]).as_bytes())
    attached, program, bare, alone = documents.explain(
        [tmp_path / "m.eml", tmp_path / "bare.eml", pdf]
    )
    same_verdicts([attached.verdict], [alone.verdict])
    assert attached.read_text == bare.read_text == tiny.TEXTS[1]
    assert attached.verdict.source == str(tmp_path / "m.eml")
    assert ".exe file" in program.verdict.error


def test_kept_columns_and_top_classes(noneof, saved, tmp_path):
    (tmp_path / "t.csv").write_text(f"Subject,Body,status,=who\nhello,{tiny.TEXTS[0]},open,=1+1\n")
    columns = "--text-column", "Subject", "--text-column", "Body"
    options = "--keep-columns", "--top", 2, "--explain", "--format", "csv"
    (row,) = csv.DictReader(
        io.StringIO(noneof("predict", saved, tmp_path / "t.csv", *columns, *options).out)
    )
    assert (row["Subject"], row["input_status"], row["'=who"]) == ("hello", "open", "'=1+1")
    first, second = json.loads(row["top"])
    assert (first["label"], first["probability"]) == (row["closest"], float(row["confidence"]))
    assert second["probability"] <= first["probability"]


def test_ready_made_vectors_need_no_model(noneof, tmp_path):
    train, y, known, unknown = blobs()
    rows = [(json.dumps(vector.tolist()), label) for vector, label in zip(train, y, strict=True)]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("embedding", "label"), *rows])
    assert (
        noneof(
            "fit", tmp_path / "t.csv", "--vector-column", "embedding", "--out", tmp_path / "d"
        ).code
        == 0
    )
    assert not (tmp_path / "d" / "model").exists()
    detector = Detector.load(tmp_path / "d")
    verdicts = detector.predict(known)
    assert [verdict.closest for verdict in verdicts] == list(map(str, y))
    assert 0.01 < np.mean([verdict.status == "unknown" for verdict in verdicts]) < 0.1
    assert {verdict.status for verdict in detector.predict(unknown)} == {"unknown"}
    assert len(detector.predict(tmp_path / "t.csv")) == len(train)
    assert detector.predict(known[0]) == detector.predict(known[:1])
    short, broken = detector.predict([[1.0, 2.0], [np.nan] * 16])
    assert ("has 2 numbers" in short.error, "NaN" in broken.error) == (True, True)
    with pytest.raises(NoneofError, match="15 columns, and the detector reads vectors of 16"):
        detector.predict(known[:, 1:])
    shares = NoneofClassifier().fit(train, y).predict_proba(known)
    assert np.allclose(shares.sum(axis=1), 1)
    assert (shares.argmax(axis=1) == y).all()


def test_an_outlook_file_gives_its_text_and_its_attachment():
    example = Example("m", path=Path(__file__).with_name("late-parcel.msg"))  # Model-written.
    assert next(screened(example, "text")).text.startswith(
        "Late parcel\n\nOù est mon colis ?\n\n---"
    )
    (attached,) = screened(example, "documents")
    assert (attached.id, attached.content) == ("m#1:note.txt", b"It has not come.")
