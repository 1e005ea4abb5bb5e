"""`noneof review` in a browser, on a real server on loopback."""

import csv
import os
import socket
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect

from noneof import Detector, NoneofError
from noneof.detector.backend import Backend
from noneof.inputs.example import Example
from noneof.support.web import address
from noneof.workspace.reviewing import desk_for
from tests.samples import MARKUP, write_pdf
from tests.tiny import LABELS, TEXTS
from tests.web.browsing import READING_MS, check_screen, press, reviewing

LONG = "zzz qqq " * 900 + "the end"
STRANGE = ["7 " * n for n in (60, 61, 62)] + [f"={MARKUP} " * 9, LONG]


def answers(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return {row["text"].lstrip("'"): row["label"] for row in csv.DictReader(file)}


def leave(page):
    """Waits until the tab has given its inputs back, and not for any earlier request."""

    def gives_back(response):
        sent = response.url.endswith("page/next") and response.request.post_data_json
        return sent and not (sent["held"] or sent["count"])

    with page.expect_response(gives_back):
        page.evaluate("location.hash = 'try'")


def call(url, path, body=None, **headers):
    address, _, key = url.partition("#key=")
    method = "GET" if body is None else "POST"
    return requests.request(method, address + path, json=body, headers={"X-API-Key": key} | headers)


@pytest.fixture(scope="module")
def running(saved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    (folder / "inbox.txt").write_text("\n".join([TEXTS[0], *STRANGE]))
    with reviewing(saved, folder / "inbox.txt", "--out", folder / "labels.csv") as url:
        yield url, folder / "labels.csv"


@pytest.fixture
def desk(running, browser):
    """A page on a fresh table."""
    url, table = running
    table.unlink(missing_ok=True)
    (page := browser.new_page()).goto(url)
    expect(page.locator(".text")).to_contain_text("7 7")
    page.wait_for_timeout(READING_MS)
    yield page, table
    leave(page)


def test_answers_from_the_keyboard_are_saved_and_learned(desk, detector):
    page, table = desk
    check_screen(page)
    press(page, "Enter", "1 saved as none of these")
    press(page, "u", "1 taken back")
    assert answers(table) == {}
    page.keyboard.press("g")
    page.get_by_label("Belongs").last.uncheck()
    check_screen(page)
    page.keyboard.type("sevens")
    press(page, "Enter", "2 saved as sevens")
    for _ in range(3):
        expect(page.locator(".text")).to_be_visible()
        press(page, "s", "1 skipped")
    expect(page.locator("h2")).to_have_text("3 skipped, and nothing else waits for you")
    page.get_by_role("button", name="Show the skipped").click()
    for left in (2, 1, 0):
        expect(page.locator(".text")).to_be_visible()
        page.keyboard.type(f"/{LABELS[0][1:4]}")
        press(page, "Enter", f"saved as {LABELS[0]}")
        expect(page.get_by_text(f"{left} waiting")).to_be_visible()
        assert page.locator("b").count() == 0
    labels = [verdict.label for verdict in detector.update(table).predict(STRANGE)]
    assert (labels.count("sevens") >= 2, labels[3:]) == (True, [LABELS[0]] * 2)


@pytest.mark.skipif("NONEOF_FIREFOX" in os.environ, reason="its driver sends two single clicks")
def test_a_double_click_answers_one_input(desk):
    page, table = desk
    page.get_by_role("option", name="repair").dblclick(delay=100)
    press(page, "s", "1 skipped")
    assert sorted(answers(table).values()) == ["", "repair"]


def test_an_input_that_arrives_after_the_last_was_answered_is_shown(desk):
    page, _ = desk
    held = []
    page.route("**/page/next", lambda route: held.append(route), times=1)
    for _ in range(3):
        page.keyboard.press("1")
        page.wait_for_timeout(READING_MS)
    expect(page.locator(".text")).to_have_count(0)
    held[0].continue_()
    expect(page.locator(".text")).to_contain_text("7 7")


def test_a_typed_name_outlasts_a_click_elsewhere_and_a_slow_save(desk):
    page, table = desk
    held = []
    page.route("**/page/answer", lambda route: held.append(route), times=1)
    page.keyboard.press("1")
    page.keyboard.type("/su")
    page.locator(".text").click()
    page.keyboard.type("s1")
    page.wait_for_timeout(READING_MS)
    page.keyboard.press("Enter")
    held[0].continue_()
    expect(page.locator("#message")).to_have_text("1 saved as sus1.")
    assert len(answers(table)) == 2


def test_on_a_phone_the_next_input_the_choices_and_a_failure_are_in_view(desk):
    page, table = desk
    page.set_viewport_size({"width": 390, "height": 700})
    while "zzz" not in page.locator(".text").inner_text():
        press(page, "s", "1 skipped")
    page.get_by_role("button", name="Show the whole text").click()
    expect(page.locator(".text")).to_contain_text("the end")
    page.get_by_text("Nearest training examples").scroll_into_view_if_needed()
    table.write_text("text,label\nspoiled by hand,a\n")
    page.wait_for_timeout(READING_MS)
    page.get_by_role("option", name="None of these").click()
    expect(page.locator("#message")).to_contain_text("was not saved")
    expect(page.locator("#message")).to_contain_text("no table of answers")
    for part in ("#message", "h2", "[role=option] >> nth=0"):
        expect(page.locator(part)).to_be_in_viewport()
    table.unlink()


def test_two_tabs_get_different_inputs_and_a_skip_blanks_no_label(desk, browser, running):
    page, table = desk
    (other := browser.new_page()).goto(running[0])
    expect(other.get_by_text("Other people have").or_(other.locator(".text"))).to_be_visible()
    assert "7 7" not in other.locator(".input").inner_text()
    press(page, "1", "1 saved")
    before = answers(table)
    ids = [Example("", text).fingerprint() for text in before]
    assert call(running[0], "page/skip", {"seen": dict.fromkeys(ids, "")}).ok
    assert answers(table) == before
    leave(other)


def test_a_request_that_comes_after_its_tab_has_closed_claims_nothing(running):
    def take(tab, turn, count):
        body = {"tab": tab, "turn": turn, "count": count, "held": {}, "skipped": []}
        return call(running[0], "page/next", body).json()

    running[1].unlink(missing_ok=True)
    take("closed", 2, 0)
    assert take("closed", 1, 4)["cards"]
    assert take("open", 1, 0)["with_others"] == 0


def test_a_tab_that_outlasts_a_restart_answers_what_it_shows(saved, browser, tmp_path, monkeypatch):
    monkeypatch.setenv("NONEOF_API_KEY", "sesame")
    page, inbox, table = browser.new_page(), tmp_path / "inbox.txt", tmp_path / "labels.csv"
    inbox.write_text(STRANGE[3])
    with reviewing(saved, inbox, "--out", table) as url:
        page.goto(url)
        expect(page.locator(".text")).to_contain_text(MARKUP)
    press(page, "0", "does not answer")
    inbox.write_text("\n".join(STRANGE))
    with reviewing(saved, inbox, "--out", table, port=urlsplit(url).port):
        expect(page.locator("#message")).to_have_text("1 saved as none of these.")
    assert list(answers(table)) == [STRANGE[3].strip()]


def test_a_doubted_label_is_set_against_its_rival_and_other_sites_are_refused(
    model, browser, tmp_path
):
    files = [
        write_pdf(tmp_path / "train" / LABELS[n] / f"{n}.pdf", [[TEXTS[n]]])
        for n in range(0, 72, 3)
    ]
    files[0].rename(tmp_path / "train" / LABELS[70] / "wrong.pdf")
    detector = Detector(model=model(), documents={"vision_model": model("vit")})
    detector.fit(tmp_path / "train", out=tmp_path / "d", doubts=(doubts := tmp_path / "doubts.csv"))
    first = next(csv.DictReader(doubts.read_text("utf-8-sig").splitlines()))
    with reviewing(tmp_path / "d", doubts, "--out", tmp_path / "labels.csv") as url:
        (page := browser.new_page()).goto(url)
        expect(page.locator("h2")).to_have_text(
            f"Labelled {first['label']}, seems to be {first['seems']}"
        )
        expect(page.locator(".pages img")).to_have_js_property("naturalHeight", 1800)
        assert first["id"] not in page.locator(".input ul").inner_text()
        page.keyboard.press("Enter")
        assert requests.get(url.replace("#", "page/card?id=1#")).status_code == 401
        for path in ("page/original?id=../d/detector.json", "static/..%2Fapp.py", "labels.csv"):
            assert call(url, path).status_code == 404
    assert not (tmp_path / "labels.csv").exists()


def test_an_address_for_every_interface_names_the_machine():
    assert address("0.0.0.0", 80) == f"http://{socket.gethostname()}:80"


def test_another_table_is_never_overwritten(detector, tmp_path):
    (table := tmp_path / "train.csv").write_text("text,label\nhello,a\n")
    with pytest.raises(NoneofError, match="no table of answers"):
        detector.review(STRANGE, out=table)


def test_two_commands_and_a_spreadsheet_share_one_table(detector, tmp_path):
    table, texts = tmp_path / "labels.csv", ["Où est ma carte", "It is late", "Hello"]
    inputs = [Example(str(n), text, picked=True) for n, text in enumerate(texts, start=1)]
    ids = [each.fingerprint() for each in inputs]
    first, second = (desk_for(Backend(detector), inputs, table) for _ in range(2))
    first.answer({ids[0]: ""}, "delivery", None)
    saved = "ID;Label;TEXT;Picked For Review;Notes\r\n1;card;Où est ma carte;yes;ask Billing\r\n"
    table.write_bytes(saved.encode("utf-16"))
    second.answer({ids[1]: ""}, "delivery", None)
    first.skip(ids[2:])
    assert table.read_text("utf-8-sig").splitlines() == [
        "id,label,text,picked_for_review,Notes",
        "1,card,Où est ma carte,yes,ask Billing",
        "2,delivery,It is late,yes,",
        "3,,Hello,yes,",
    ]
