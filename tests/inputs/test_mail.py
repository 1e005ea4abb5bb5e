"""What a mail holds, however its program packed it. All samples are model-written."""

import io
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pytest

from benchmarks.suites import DATA
from noneof.detector.config.presets import MAIL
from noneof.detector.encoding.preprocess.mail import as_written
from noneof.inputs import containers
from noneof.inputs.example import Example
from noneof.inputs.mail.enclosures import ENCLOSED
from noneof.inputs.media import screened
from tests.inputs.test_inbox import mail
from tests.samples import needs_data, noise_image

REPORTED = DATA / "reported-2"
REQUEST = "My new card still has not come in the post, when will it arrive?"
PDF = b"%PDF-1.4 a stand-in"


def held(content, kind="text", name="m.eml"):
    content = content if isinstance(content, bytes) else content.as_bytes()
    return list(screened(Example("m", path=Path(name), content=content), kind))


def text_of(content):
    (example,) = held(content)
    return example.error or as_written(example.text.partition(ENCLOSED)[0], MAIL)


def documents_in(content, name="m.eml"):
    return [each.error or each.path.name for each in held(content, "documents", name)]


def picture(side):
    noise_image(0, side).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@needs_data
@pytest.mark.parametrize(
    ("name", "words", "documents"),
    [
        ("42-inline-outlook", REQUEST, ["mail.txt"]),
        ("45-text-after-picture", f"screenshot:\n\n{REQUEST}", ["mail.txt"]),
        ("46-charset", REQUEST, ["mail.txt"]),
        ("46-charset-with-pdf", "our invoice", ["invoice.pdf"]),
        ("47-signed-opaque", REQUEST, ["mail.txt"]),
        ("47-signed-opaque-with-pdf", "our invoice", ["invoice.pdf"]),
        ("48-winmail-body", REQUEST, ["mail.txt"]),
        ("48-winmail-with-pdf", "our invoice", ["invoice.pdf"]),
        ("49-inline-photo", "the paper", ["IMG_0001.jpeg"]),
        ("50-logo-attached", "Cedar Catering", ["mail.txt"]),
        ("52-zip", "our invoice", ["one.pdf", "two.pdf"]),
    ],
)
def test_a_reported_mail_gives_its_words_once_and_its_documents(name, words, documents):
    content = (REPORTED / f"{name}.eml").read_bytes()
    assert (text_of(content).count(words), documents_in(content)) == (1, documents)


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("windows-874", "cp874", "บัตรของฉัน"),
        ("iso-8859-8-i", "iso-8859-8", "הכרטיס שלי"),
        ("gb2312", "gb18030", "朱镕基的卡"),
        ("iso-8859-1", "cp1252", "It’s 5 €"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("", "utf-8", "Grüße"),
        ("no-such", "cp1252", "Grüße"),
    ],
)
def test_a_charset_means_what_it_does_to_a_browser(charset, codec, text):
    start = f'Subject: \nContent-Type: text/plain; charset="{charset}"\n\n'
    assert held(start.encode() + text.encode(codec))[0].text == text


@pytest.mark.parametrize(
    ("headers", "reason"),
    [
        ("Auto-Submitted: auto-replied", "automatic reply"),
        ("Auto-Submitted: auto-generated\nIn-Reply-To: <1@example.com>", "automatic reply"),
        ("X-Autoreply: yes", "automatic reply"),
        ("From: MAILER-DAEMON@example.com", "a bounce"),
        ("Content-Type: multipart/report; boundary=b", "a bounce"),
        ("Content-Type: multipart/encrypted; boundary=b", "encrypted"),
        # A web form or a scanner sends real requests.
        ("Auto-Submitted: auto-generated\nPrecedence: bulk", REQUEST),
    ],
)
def test_what_is_no_request_says_why(headers, reason):
    assert reason in text_of(f"Subject: Re:\n{headers}\n\n{REQUEST}".encode())


def test_a_mail_is_read_at_any_depth():
    message = mail(REQUEST, files=[("Invoice No. 12a", PDF)])
    for _ in range(3):
        (outer := mail("FYI")).add_attachment(message)
        message = outer
    assert text_of(message) == REQUEST
    (attached,) = held(message, "documents")
    assert (attached.content, attached.suffix, attached.error) == (PDF, ".pdf", None)


def test_the_text_after_a_picture_counts_though_exchange_made_a_file_of_it():
    message = mail("It shows this:", files=[("shot.jpg", picture(100))])
    message.add_attachment(REQUEST, filename="ATT00001.txt")
    assert (REQUEST in text_of(message), documents_in(message)) == (True, ["mail.txt"])


def test_a_body_in_rtf_alone_is_read():
    assert (
        text_of(mail(rf"{{\rtf1\ansi{{\fonttbl{{\f0 Arial;}}}}\f0 {REQUEST}}}", "", "rtf"))
        == REQUEST
    )


@pytest.mark.parametrize("cid", ["<1@example.com>", None])
@pytest.mark.parametrize(("side", "document"), [(120, "mail.txt"), (900, "picture.jpg")])
def test_a_photo_is_a_document_and_a_logo_is_none(side, document, cid):
    (message := EmailMessage()).set_content(REQUEST)
    message.add_attachment(picture(side), "image", "jpeg", filename="picture.jpg", cid=cid)
    assert documents_in(message) == [document]


def test_a_zip_file_is_read_within_limits(monkeypatch):
    packed = zipped(
        {"a/one.pdf": PDF, "__MACOSX/._one.pdf": b"x", "in.zip": zipped({"b.pdf": PDF})}
    )
    assert documents_in(packed, "z.zip") == [
        "one.pdf",
        "this is a zip file inside another; unpack it",
    ]
    assert "damaged" in documents_in(packed[:-30], "z.zip")[0]
    monkeypatch.setattr(containers, "MOST_BYTES", 10**6)
    assert "holds over" in documents_in(zipped({"big.txt": " " * 10**7}), "z.zip")[0]


def test_only_a_true_first_line_starts_a_mail_of_an_mbox():
    body = "Hello,\n\nFrom now on\nNote: write to my new address.\n>From Monday too."
    box = f"From kim@example.com Mon Mar  2 09:00:00 2026\nSubject: Move\n\n{body}\n\n" * 2
    texts = [each.text for each in held(box.encode(), name="b.mbox")]
    assert texts == [f"Move\n\n{body.replace('>', '')}"] * 2
