"""Office files, e-invoices, invitations, and requests that are in an attachment."""

from pathlib import Path

import pytest

from noneof.detector.config.presets import MAIL
from noneof.detector.encoding.preprocess.mail import as_written
from noneof.inputs.class_list import read_classes
from noneof.inputs.example import Example
from noneof.inputs.media import screened
from noneof.inputs.office import text_of
from tests.inputs.test_inbox import mail
from tests.samples import DATA, needs_data

REPORTED, REQUEST = DATA / "reported-3", "it still has not arrived"
UBL = """<?xml version="1.0" encoding="{0}"?><Envelope><CreditNote xmlns="urn:x"><ProfileID>urn:y</ProfileID>
<Note>Größe</Note><Amount currencyID="EUR">5.00</Amount><EmbeddedDocumentBinaryObject>QUJD
</EmbeddedDocumentBinaryObject></CreditNote></Envelope>"""


def read(name, content=None):
    (found,) = screened(Example("a", path=Path(name), content=content), "text")
    return found.error or as_written(found.text, MAIL)


@needs_data
@pytest.mark.parametrize(
    ("name", "words"),
    [
        *(
            (f"63-agreement.{each}", "Mutual Non-Disclosure Agreement\n\nThis")
            for each in ("odt", "rtf", "pptx")
        ),
        ("62-e-invoice.xml", "Kopierpapier"),
        *((name, REQUEST) for name in ("65-only-pdf.eml", "65-see-attached.eml", "66-invite.eml")),
    ],
)
def test_the_reported_files_are_read_by_their_words(name, words):
    assert (words in (text := read(REPORTED / name)), {"<", "|", "#"} & set(text)) == (True, set())


@needs_data
@pytest.mark.parametrize("name", ["63-invoice.ods", "62-e-invoice-attached.eml"])
def test_a_spreadsheet_and_an_attached_e_invoice_are_documents(name):
    (found,) = screened(Example("a", path=REPORTED / name), "documents")
    assert "Kopierpapier" in text_of(found)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_an_e_invoice_gives_its_values_and_other_xml_a_reason(encoding):
    file = Example("a", path=Path("a.xml"), content=UBL.format(encoding).encode(encoding))
    assert text_of(file) == "Credit note Gutschrift\nGröße\n5.00 EUR"
    assert "no e-invoice" in read("a.xml", b"<settings><a>1</a></settings>")
    assert "damaged" in read("a.odt", b"PK\3\4 broken")


@pytest.mark.parametrize(
    ("subject", "body", "is_read"),
    [
        ("", "", True),
        ("Scan from the second floor", "", True),
        (
            "Letter",
            "Hello,\n\nI enclose a letter.\n\nKind regards,\nKim Sample\nSample Tools Ltd",
            True,
        ),
        ("Brief", "Guten Tag, anbei mein Schreiben.", True),
        ("Billing", "I was billed twice in March, see the attached invoice.", False),
        (
            "Billing",
            "Please find attached the invoice for which you have charged my card two times",
            False,
        ),
        (
            "Document",
            "Hi team, Please see attached. Let me know if you need anything else. Thanks, Kim",
            True,
        ),
        ("Card stolen", "Please see attached.", False),
        ("Refund", "Receipt attached.", False),
        ("", "Please close my account, see attached.", False),
        ("You billed my card two times in March this year", "", False),
    ],
)
def test_an_attachment_is_read_only_if_the_mail_says_nothing_itself(subject, body, is_read):
    text = read("a.eml", mail(body, subject, files=[("a.txt", b"Where is the parcel")]).as_bytes())
    assert ("Where is the parcel" in text) == is_read


def test_a_table_of_teams_is_a_list_of_classes(tmp_path):
    (file := tmp_path / "teams.csv").write_text("Team,What it handles\nBilling,invoices\n")
    assert read_classes(file) == {"Billing": "Billing: invoices"}
