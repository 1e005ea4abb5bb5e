"""Several people at one workspace's Review screen, in a browser."""

import shutil
from email.message import EmailMessage

import pytest
from playwright.sync_api import expect

from noneof import Workspace
from tests.samples import MARKUP, write_pdf
from tests.web.browsing import READING_MS, Service, check_screen, press
from tests.workspace.streams import on_texts

STRANGE = [f"{sign} " * 40 + "zzz" for sign in ("%%", "##", "&&", "@@", "!!", "??")]


@pytest.fixture(scope="module")
def _made(detector, tmp_path_factory):
    on_texts(folder := tmp_path_factory.mktemp("team") / "w", detector).use_version(1)
    return folder


@pytest.fixture
def workspace(_made, tmp_path):
    return Workspace(shutil.copytree(_made, tmp_path / "w"))


@pytest.fixture
def service(workspace, tmp_path):
    with Service(tmp_path / "w") as running:
        yield running


def shown(page):
    expect(page.locator(".text")).to_be_visible()
    return page.locator(".input > .quiet").inner_text()


def marked(page):
    return page.get_by_role("option", selected=True)


def test_a_mail_its_attachment_and_an_unreadable_file_can_be_read(
    workspace, service, browser, tmp_path
):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "kim@example.com", f"Odd {MARKUP}"
    mail.set_content(STRANGE[0])
    (tmp_path / "a.eml").write_bytes(bytes(mail))
    (tmp_path / "b.txt").write_bytes(b"\0\1\2" * 99)
    _, broken = workspace.add([tmp_path / "a.eml", tmp_path / "b.txt"])
    page = service.open(browser, key=workspace.make_key("Ada"))
    expect(page.locator(".input")).to_contain_text(["kim@example.com"])
    expect(page.locator(".text")).to_contain_text(f"Odd {MARKUP}")
    expect(page.locator(".text")).to_contain_text("%% %%")
    expect(page.get_by_role("link")).to_have_text(["Review", "Items", "Classes", "Try it"])
    assert page.get_by_label("Your name").count() == 0
    check_screen(page)
    press(page, "0", "1 saved")
    expect(page.locator(".input")).to_contain_text("It could not be read")
    page.keyboard.type("repair")
    press(page, "Enter", "1 saved as repair")
    assert ((item := workspace.item(broken.id)).label, item.by) == ("repair", "Ada")


def test_an_attachment_is_shown_with_its_mail(reader, browser, tmp_path):
    mail, workspace = EmailMessage(), Workspace.create(tmp_path / "w", detector=reader)
    mail["From"], mail["Subject"] = "kim@example.com", "A duplicate"
    mail.set_content("Please do not pay this one.")
    pdf = write_pdf(tmp_path / "a.pdf").read_bytes()
    mail.add_attachment(pdf, maintype="application", subtype="pdf", filename="a.pdf")
    (tmp_path / "a.eml").write_bytes(bytes(mail))
    workspace.add([tmp_path / "a.eml"])
    with Service(tmp_path / "w") as service:
        page = service.open(browser)
        for words in ("kim@example.com", "A duplicate", "do not pay"):
            expect(page.locator(".input")).to_contain_text(words)
        expect(page.get_by_alt_text("Page 1")).to_have_js_property("naturalHeight", 1800)


def test_what_a_colleague_has_answered_is_put_away_and_never_overwritten(
    workspace, service, browser
):
    workspace.add(STRANGE[:2])
    page = service.open(browser)
    workspace.answer({(first := shown(page)): "refund"}, by="Bo")
    expect(page.locator("#message")).to_contain_text("Bo has answered it: refund", timeout=10_000)
    held = []
    page.route("**/page/answer", lambda route: held.append(route))
    second = shown(page)
    page.wait_for_timeout(READING_MS)
    with page.expect_request("**/page/answer"):
        page.keyboard.press("0")
    workspace.answer({second: "repair"}, by="Bo")
    page.wait_for_timeout(50)
    held[0].continue_()
    expect(page.locator("#message")).to_contain_text("was not saved. Bo has answered it: repair")
    assert [workspace.item(id).label for id in (first, second)] == ["refund", "repair"]


def test_typing_a_name_takes_nothing_back_and_a_new_name_is_not_swallowed(
    workspace, service, browser
):
    workspace.add(STRANGE[:4])
    page, ids = service.open(browser), []
    for typed, keys, said in (
        ("Coffee machine", ["Enter"], "Coffee machine"),
        ("refund", ["Enter"], "refund"),
        ("Coffee", ["Enter", "ArrowDown", "ArrowDown", "Enter"], "Coffee"),
        ("cloud", ["Enter"], "cloud"),
    ):
        ids.append(shown(page))
        page.wait_for_timeout(READING_MS)
        page.keyboard.type(typed, delay=30)
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#message")).to_have_text(f"1 saved as {said}.")
    labels = [workspace.item(id).label for id in ids]
    assert labels == ["Coffee machine", "refund", "Coffee", "cloud"]


def test_the_mark_stays_on_its_class_and_a_retired_one_leaves_the_list(workspace, service, browser):
    other, *_ = workspace.add(STRANGE[:1])
    workspace.answer({other.id: None})
    workspace.add(STRANGE[1:3])
    page = service.open(browser)
    shown(page)
    page.keyboard.type("re")
    for _ in range(page.get_by_role("option").all_inner_texts().index("repair")):
        page.keyboard.press("ArrowDown")
    workspace.answer({other.id: "a red one"})
    workspace.update(retire=["refund"])
    expect(page.get_by_role("option", name="refund")).to_have_count(0, timeout=10_000)
    expect(page.get_by_role("option", name="a red one")).to_be_visible()
    expect(marked(page)).to_contain_text("repair")
    answer = {"seen": {shown(page): ""}, "labels": {"label": "refund"}}
    assert "retired" in service.call("page/answer", answer).json()["detail"]


def test_two_quick_keys_answer_one_item_and_g_answers_several(workspace, service, browser):
    workspace.add([f"{STRANGE[0]} {word}" for word in ("a", "b", "c", "d")])
    page = service.open(browser)
    shown(page)
    page.wait_for_timeout(READING_MS)
    # Sent by the page itself, so that a busy machine cannot stretch the time between them.
    page.evaluate(
        """async () => { for (const _ of [1, 2]) {
          document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
          await new Promise((go) => setTimeout(go, 50));
        } }"""
    )
    expect(page.get_by_text("3 waiting")).to_be_visible()
    page.keyboard.press("g")
    expect(page.locator("h2")).to_have_text("Where do these 3 belong?")
    page.set_viewport_size({"width": 390, "height": 640})
    page.get_by_role("option").last.scroll_into_view_if_needed()
    expect(page.get_by_role("option", name="None of these")).to_be_in_viewport(ratio=0.9)
    press(page, "0", "3 saved as none of these")
    assert workspace.pending() == []


def test_the_page_says_when_the_service_is_away_or_hangs_and_loses_nothing(
    workspace, browser, tmp_path
):
    workspace.add(STRANGE)
    with (service := Service(tmp_path / "w")):
        page = service.open(browser)
        first = shown(page)
    press(page, "0", "does not answer")
    press(page, "u", "Nothing can be taken back")
    expect(page.get_by_text("1 not saved yet")).to_be_visible()
    with service:
        expect(page.locator("#message")).to_have_text("1 saved as none of these.")
        assert workspace.item(first).answered
        mine, theirs = shown(page), service.open(browser)
        assert shown(theirs) not in (first, mine)
        held = []
        page.route("**/page/answer", lambda route: held.append(route))
        page.wait_for_timeout(READING_MS)
        page.keyboard.press("0")
        expect(page.locator("#message")).to_contain_text("slow to answer", timeout=10_000)
        held[0].continue_()
        expect(page.locator("#message")).not_to_contain_text("slow to answer")
