"""The review page in a browser, on a real server on loopback."""

import csv
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect

from noneof import Detector, NoneofError
from noneof.inputs.example import Example
from noneof.inputs.tables.columns import Columns
from noneof.review.table import Answers
from tests.samples import MARKUP, write_pdf
from tests.tiny import LABELS, TEXTS

STRANGE = ["7 " * n for n in (60, 61, 62)] + [f"={MARKUP} " * 9, "zzz qqq " * 30]


@contextmanager
def reviewing(*arguments):
    command = [sys.executable, "-m", "noneof", "review", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"http://\S+", said)):
                assert process.poll() is None, said
                said += process.stderr.readline()
            yield found[0]
        finally:
            process.kill()


def answers(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return [row["label"] for row in csv.DictReader(file)]


def test_answers_from_the_keyboard_are_saved_resumed_and_learned(
    saved, detector, browser, tmp_path
):
    (inbox := tmp_path / "inbox.txt").write_text("\n".join([TEXTS[0], *STRANGE]))
    page, table, asked = browser.new_page(), tmp_path / "labels.csv", []
    page.on("request", lambda request: asked.append(request.url))

    def press(key, message):
        page.keyboard.press(key)
        expect(page.locator("#message")).to_contain_text(message)

    with reviewing(saved, inbox, "--out", table) as url:
        page.goto(url)
        expect(page.locator("#alike")).to_have_text("2 more like this")
        press("Enter", "1 labelled")
        assert answers(table)[0] in detector.classes
        press("u", "1 taken back")
        assert answers(table) == []
        page.keyboard.type("gnsevens", delay=30)
        press("Enter", "3 labelled sevens")
        press("s", "1 skipped")
        assert all(address.startswith(url) for address in asked)
    press("0", "not saved")
    with reviewing(saved, inbox, "--out", table) as url:
        page.goto(url)
        expect(page.locator("#count")).to_contain_text("3 of 5")
        press("0", "none of these")
        assert page.locator("b").count() == 0
        page.keyboard.type(f"c{LABELS[0][1:4]}", delay=30)
        press("Enter", f"labelled {LABELS[0]}")
        expect(page.locator("#count")).to_contain_text("Nothing is left")
    labels = [verdict.label for verdict in detector.update(table).predict(STRANGE)]
    assert (labels[:3], set(labels[3:])) == (["sevens"] * 3, {None, LABELS[0]})


def test_pages_are_shown_and_other_sites_are_refused(model, browser, tmp_path):
    files = [
        write_pdf(tmp_path / "train" / LABELS[n] / f"{n}.pdf", [[TEXTS[n]]])
        for n in range(0, 72, 3)
    ]
    files[0].rename(tmp_path / "train" / LABELS[70] / "wrong.pdf")
    detector = Detector(model=model(), documents={"vision_model": model("vit")})
    detector.fit(tmp_path / "train", out=tmp_path / "d", doubts=tmp_path / "doubts.csv")
    with reviewing(
        tmp_path / "d", tmp_path / "doubts.csv", "--out", tmp_path / "labels.csv"
    ) as url:
        (page := browser.new_page()).goto(url)
        expect(page.locator("#about")).to_contain_text("It is labelled")
        expect(page.locator("#media img")).to_have_js_property("naturalHeight", 1300)
        for headers in (
            {"Host": "example.test"},
            {"Origin": "http://localhost:1"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert requests.get(f"{url}queue", headers=headers).status_code == 403
        assert (
            requests.post(f"{url}answers", data='{"inputs": [0], "label": "x"}').status_code == 400
        )
        for path in ("inputs/999/1", "inputs/0/2", "labels.csv"):
            assert requests.get(url + path).status_code == 404
    assert not (tmp_path / "labels.csv").exists()


def test_another_table_is_never_overwritten(detector, tmp_path):
    (table := tmp_path / "train.csv").write_text("text,label\nhello,a\n")
    with pytest.raises(NoneofError, match="no table of answers"):
        detector.review(STRANGE, out=table)


def test_a_review_goes_on_from_a_table_that_a_spreadsheet_saved(tmp_path):
    saved = "ID;Label;TEXT;Picked For Review;Notes\r\n1;card;Où est ma carte;yes;ask Billing\r\n"
    (table := tmp_path / "labels.csv").write_bytes(saved.encode("utf-16"))
    example = Example("2", text="It is late")
    Answers(table, Columns()).give({example.fingerprint(): example}, "delivery")
    assert table.read_text("utf-8-sig").splitlines() == [
        "id,label,text,picked_for_review,Notes",
        "1,card,Où est ma carte,yes,ask Billing",
        "2,delivery,It is late,yes,",
    ]
