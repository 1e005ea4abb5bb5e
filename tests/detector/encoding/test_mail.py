"""Whatever a mail program wraps around a text, the model reads the text. All samples are model-written."""

import json

import pytest

from benchmarks.suites import DATA, bugs, rows
from noneof import Detector
from noneof.detector.config.presets import MAIL
from noneof.detector.encoding.preprocess.mail import as_written
from noneof.detector.encoding.preprocess.mail.boilerplate import find_boilerplate
from noneof.detector.encoding.preprocess.tidy import without_courtesy
from tests.samples import needs_data
from tests.tiny import LABELS
from tests.tiny import TEXTS as SHOP

TEXTS = ["Why was I charged twice for one coffee?", "the transfer never arrived."]
OLD = "Your new card was posted today and should come soon."
WRAPPERS = [
    "{text}\n\nOn Mon, 3 Mar 2025 at 9:12 AM Sam Roe <\nsam@example.com> wrote:\n\n> OLD\n>\n> Sam",
    "On 3/3/25 9:12, Sam wrote:\n> OLD\n\n{text}",
    "{text} On Mar 3, 2025, at 09:12, Sam <sam@example.com> wrote: OLD",
    "{text}\n\nAm 03.03.2025 um 09:12 schrieb Sam Roe:\nOLD",
    "{text}\n\nLe lun. 3 mars 2025 à 09:12, Sam <sam@example.com> a écrit :\n> OLD",
    "{text}\n\n________________________________\nFrom: Sam\nSent: Monday\nTo: Kim\nSubject: Card\n\nOLD",
    "{text}\n\nVon: Sam\nGesendet: Montag\nAn: Kim\nBetreff: Karte\n\nOLD",
    "{text}\n\n##- Please type your reply above this line -##\nOLD",
    "---------- Forwarded message ---------\nFrom: Sam <s@example.com>\nDate: Mon\nSubject: Hi\n\n{text}",
    "FYI, see below.\n\nBegin forwarded message:\n\n> From: Sam\n> To: Kim\n>\n> {text}",
    "<div>{text}</div><div class=gmail_quote><div>On Mon, 3 Mar 2025, Sam wrote:<br></div><blockquote class=gmail_quote>OLD</blockquote></div>",
    "<html><style>p {{ color: red }}</style><div style='display:none'>Preview</div><p>{text}&nbsp;</p>",
    "{text}\n\nBest regards,\nKim Roe\nHead of Accounts | Example Ltd\nT: +44 20 7946 0000",
    "{text}\n\nKim Roe\nAccounts, Example Inc\nkim@example.com",
    "{text}\n\nSent from my Samsung Galaxy smartphone.",
    "CAUTION: This email originated from outside the organisation. Do not click links.\n\n{text}",
    "{text} This e-mail is confidential and may be privileged. If you are not the intended recipient, delete it.",
    "{text}\n\nDISCLAIMER\nThe information in this email is private and solely for its\naddressee. Any disclosure is prohibited.",
    "{text}\n\nDiese E-Mail ist vertraulich. Sind Sie nicht der Adressat, informieren Sie den Absender.",
    "Re: [EXTERNAL] Question\n\nHi team,\n\n{text}",
    "Case 00123456: {text}",
    "{text} (ref. AB-20931)",
    "{text}\nCard no: 4111 1111 1111 1111",
    "{text} <https://example.com/a?b=1> kim.roe@example.com",
]


def read(text, boilerplate=()):
    return " ".join(without_courtesy(as_written(text, MAIL, boilerplate)).split())


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("text", TEXTS)
def test_a_wrapper_is_taken_off(wrapper, text):
    assert read(wrapper.replace("OLD", OLD).format(text=text)) == read(text)


@needs_data
def test_the_reported_wrappers():
    wrappers = json.loads((DATA / "reported" / "wrappers.json").read_text()).values()
    assert {read(wrapper.format(text=TEXTS[0])) for wrapper in wrappers} == {read(TEXTS[0])}


@pytest.mark.parametrize(
    "text",
    [
        "is 3 < 5 and a <b or c> d?",
        "I paid £1,250.00 on 3 March 2024 and got 2 items",
        "Hello. I got a confidential email in error. The sender wants me to delete my account.",
        "The parcel was damaged.\n\nThe box is wet and the screen is cracked.",
        "Thanks\nfor nothing, I want my money back",
        "12345678",
        "Hi my card broke\nand the app is down",
        "About the order\n--\nWhy is my parcel late?",
    ],
)
def test_the_senders_own_words_stay(text):
    assert as_written(text, MAIL) == text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("I get this error:\n> Disk quota exceeded", "quota"),
        ("The build fails\n\n> System.IO.IOException at Main()", "IOException"),
        ("It says\n> no licence found\nand then closes", "licence"),
        ("It fails:\n> no licence\n\nOn 3/3/25 9:12, Sam wrote:\n> OLD", "licence"),
        (
            "The upload stops halfway.\n\nerror E41: see https://example.com/e41\nat Upload.Run",
            "E41",
        ),
        ("The upload stops with this:\n\nUpload Failed\nhttps://example.com/e41", "Failed"),
        ("A <script> in the <p> of the page stops the editor", "<script> in the"),
        ("<p>A <script> here stops the editor</p>", "stops the editor"),
        ("List<string> and <br> break the preview", "List<string>"),
    ],
)
def test_what_a_writer_pasted_or_mentioned_stays(text, kept):
    assert kept in as_written(text, MAIL)
    assert kept not in as_written(text, MAIL, cautious=False)
    assert "OLD" not in as_written(text, MAIL)


@needs_data
def test_real_tickets_keep_their_errors_steps_and_quoted_laws():
    tickets = {row.id: row.text for row in bugs() + rows("complaints/cfpb")}
    for id in ("27816", "29559", "29627", "29521", "26122", "8884289", "8836638"):
        assert len(as_written(tickets[id], MAIL)) > 0.85 * len(tickets[id])


def test_a_word_that_the_rows_use_is_no_typo():
    texts = [*SHOP, "grep and LINQ lost my parcel", "the qmake refund, by grep or linq or qmake"]
    detector = Detector(text={"ignore": ["typos"]}).fit(texts, [*LABELS, "delivery", "refund"])
    (read,) = detector.explain("LINQ or grep lost the pacrel")
    assert read.read_text == "LINQ or grep lost the parcel"
    assert "grep" not in detector.to_toml()


def test_styled_letters_become_plain_and_each_step_can_be_left_out():
    assert as_written("ｍｙ 𝐜𝐚𝐫𝐝\u200b", MAIL) == "my card"
    assert as_written("<p>ｍｙ</p>", ["unicode"]) == "<p>my</p>"


def test_boilerplate_is_learned_in_any_language_but_a_classs_own_wording_stays():
    footer, own = "Kiitos viestistäsi, asiakas 17.", "Tilaus on lähetetty."
    texts = [f"{'x' * (n + 1)} asia. {own * (n % 2)}\n{footer}" for n in range(20)]
    found = find_boilerplate((text, n % 2) for n, text in enumerate(texts))
    assert as_written(f"Missä kortti on? {own} {footer.replace('17', '9')}", [], found).split() == (
        f"Missä kortti on? {own}".split()
    )
    assert "iitos" not in "".join(found)


@pytest.mark.parametrize(
    "header",
    [
        "Från: Sam Roe <sam@example.com>\nSkickat: den 3 mars 2025 09:12\nTill: Kim\nÄmne: Kort",
        "Fra: Sam Roe\nSendt: 3. marts 2025 09:12\nTil: Kim Roe\nEmne: SV: Kort",
        "Lähettäjä: Sam <sam@example.com>\nLähetetty: maanantai 3. maaliskuuta 2025 9.12\n"
        "Vastaanottaja: kim@example.com\nAihe: Kortti",
        "________\nOd: Sam Roe\nWysłane: poniedziałek, 3 marca 2025 09:12\nDo: Kim\nTemat: Karta",
        "发件人: Sam <sam@example.com>\n发送时间: 2025年3月3日 9:12\n收件人: Kim\n主题: 卡",
        "Kimden: Sam <sam@example.com>\nGönderildi: 3 Mart 2025 09:12\nKime: Kim\nKonu: Kart",
        "ma 3.3.2025 klo 9.12 Sam Roe <sam@example.com> kirjoitti:",
    ],
)
def test_history_is_found_by_its_form_in_any_language(header):
    assert read(f"{TEXTS[0]}\n\n{header}\n\n{OLD}") == read(TEXTS[0])


def test_a_form_is_no_history_and_answers_inside_a_quoted_mail_are_read():
    form = f"Problem\n\nProduct: Card\nVersion: 2.1\nSeen: 2025-03-03 09:12\nSystem: Linux\n\n{OLD}"
    assert OLD in as_written(form, MAIL)
    header = "From: Sam\nSent: Monday\nTo: Kim\nSubject: Card"
    assert TEXTS[0] in as_written(f"My replies are inline.\n\n{header}\n\nWhy?\n{TEXTS[0]}", MAIL)


@pytest.mark.parametrize(
    "form",
    [
        "EXTERNAL EMAIL: Think before you click. Links and files from unknown senders may be harmful.\n\n{}",
        "ACHTUNG: Diese E-Mail stammt von einem externen Absender. Öffnen Sie keine Links.\n{}",
        "You rarely get mail from kim@example.org. Find out why this matters.\n\n{}",
        "{}\n\n" + "_" * 80 + "\nMicrosoft Teams Need help?\nJoin the meeting now\nPasscode: a1",
        "[EXT] Originated beyond the Acme network. Do not share your login.\n\n{}",
        "{}\n\nThe contents of this correspondence are private to its named reader and carry no warranty, and Acme takes no blame for loss.",
        "{}\n\nKind regards,\nKim\n\nWhat is written here is meant for the person named and nobody else, so keep no trace of it otherwise.",
    ],
)
def test_a_banner_and_a_notice_are_found_by_their_form(form):
    assert as_written(form.format(SHOP[1]), MAIL) == as_written(SHOP[1], MAIL)


@pytest.mark.parametrize(
    "text",
    [
        "Strange mail\n\nI got an external email with a suspicious link.\n\nPlease look into it.",
        "NSWindow warning: adding an unknown subview\n\nIt happens at every start of the app.",
        "The build fails\n\nThis message appears whenever the project is opened after a restart of the machine, and then the whole window freezes.",
    ],
)
def test_a_request_about_mail_or_warnings_is_no_banner(text):
    assert as_written(text, ["notices"]) == text
