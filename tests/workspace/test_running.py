"""`init`, `run` and `status`, with a real process on loopback."""

import csv
import json
import os
import re
import signal
import time
from dataclasses import asdict

import pytest
import requests

from noneof import Workspace
from noneof.support import polling
from noneof.workspace import loop
from noneof.workspace.learning.learner import ENOUGH_ANSWERS
from tests.samples import MARKUP, write_pdf
from tests.tiny import LABELS, TEXTS
from tests.web.serving import serving
from tests.workspace.streams import edit_settings, on_texts

KEY = {"Authorization": "Bearer sesame"}


def soon(check):
    deadline = time.monotonic() + 60
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module")
def running(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("running") / "w"
    workspace = on_texts(folder, detector, inbox=folder / "in", move=True)
    with serving(folder, env=os.environ | {"NONEOF_API_KEY": "sesame"}, command="run") as (
        run,
        port,
    ):
        yield workspace, f"http://127.0.0.1:{port}"
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130


def test_a_helpdesk_posts_tickets_and_their_answers_and_it_learns(running):
    workspace, url = running

    def post(path, **body):
        return requests.post(f"{url}/v1/{path}", json=body, headers=KEY)

    def get(path):
        return requests.get(f"{url}/v1/{path}", headers=KEY).json()

    texts, ids = [f"Sonnet {n} of 7 7 7" for n in range(ENOUGH_ANSWERS)], list(range(50))
    first = post("items", texts=texts, ids=[f"T/{n}" for n in ids]).json()["items"]
    assert (
        post("items", texts=texts[:1], ids=["T/0"]).json()["items"][0]["time"] == first[0]["time"]
    )
    assert get("items?count=1")["items"][0]["id"] == "T/49"
    for number in ids:
        assert post(f"items/T%2F{number}/answer", label="poem").json()["label"] == "poem"
    soon(lambda: "poem" in get("detector")["classes"])
    assert (get("items/T/3")["answered"], get("status")["version"] > 1) == (True, True)
    assert get("status")["items"] == workspace.status()["items"]
    assert post("items/nope/answer", label="x").status_code == 404
    assert (
        post("items/T/3/answer").status_code
        == post("items", texts=["a"], ids=[]).status_code
        == 422
    )
    assert requests.get(f"{url}/v1/status").status_code == 401


def test_the_metrics_to_alert_on_agree_with_the_status(running):
    workspace, url = running
    workspace.add(["Sonnet 1 1 1 of 9"])
    lines = requests.get(f"{url}/metrics", headers=KEY).text.splitlines()
    shown, status = dict(line.split() for line in lines if line.count(" ") == 1), workspace.status()
    assert float(shown["noneof_items"]) == status["items"] > 0
    assert float(shown["noneof_max_error"]) == status["max_error"]
    assert float(shown["noneof_warnings"]) == len(status["warnings"])


def test_an_upload_is_filed_under_its_name_once(running):
    workspace, url = running
    sent = {"files": [("files", ("../../up.txt", TEXTS[1]))], "data": {"ids": "U"}, "headers": KEY}
    answers = [requests.post(f"{url}/v1/items/files", **sent).json() for _ in range(2)]
    assert answers[0]["items"][0]["id"] == answers[1]["items"][0]["id"] == "U"
    assert list(workspace._site.folder.glob("filed/*/up*")) == [workspace.item("U").path]


def test_the_loop_outlasts_an_inbox_that_is_away(detector, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(polling, "POLL_SECONDS", 0.01)
    workspace = on_texts(tmp_path / "w", detector, inbox=tmp_path / "in")
    edit_settings(tmp_path / "w", settle=0)
    (tmp_path / "in").rename(away := tmp_path / "away")
    with loop.Loop(workspace._site):
        soon(lambda: "It will be tried again" in caplog.text)
        (away / "a.txt").write_text(TEXTS[1])
        away.rename(tmp_path / "in")
        soon((tmp_path / "w/filed" / LABELS[1] / "a.txt").exists)
        (tmp_path / "w/filed" / LABELS[1] / "a.txt").rename(
            tmp_path / "w/filed" / LABELS[-1] / "a.txt"
        )
        soon(lambda: workspace.items(1)[0].label == LABELS[-1])
    assert caplog.text.count("It will be tried again") == 1


def test_the_commands_from_a_detector_to_a_report(noneof, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert noneof("init", "w", "--detector", saved, "--inbox", "in", "--max-error", 0.5).code == 0
    (tmp_path / "in" / "a.txt").write_text(TEXTS[1])
    assert "1 wait for a person" in noneof("run", "w", "--once").out
    workspace = Workspace("w")
    workspace.answer({workspace.pending()[0].id: MARKUP})
    assert "Version 2 is at work" in noneof("update", "w").out
    assert "Learning is paused" in noneof("update", "w", "--version", 1).out
    assert noneof("update", "w", "--rename", "repair=workshop").code == 0
    assert "workshop" in noneof("predict", "w", "--text", "The back brake rubs").out
    assert json.loads(noneof("status", "w", "--json").out) == workspace.status()
    assert MARKUP in noneof("status", "w", "--report", "r.html").out
    assert MARKUP not in (report := (tmp_path / "r.html").read_text())
    assert "&lt;img" in report
    assert noneof("status", "w", "--items", "items.csv").code == 0
    (row,) = csv.DictReader((tmp_path / "items.csv").read_text().splitlines())
    assert (row["label"], row["text"], row["answered"]) == (MARKUP, TEXTS[1], "true")
    for call, fault in {
        ("update", saved, "--retire", "repair"): "give --out",
        ("init", "x", "--detector", saved, "--split"): "cuts documents",
        ("init", "x", "--detector", saved, "--inbox", "in", "--into", "."): "would be a class",
    }.items():
        assert fault in noneof(*call).err


def test_run_asks_for_its_own_key_everywhere_and_predicts_under_its_cap(reader, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=reader)
    sent = {
        "files": [("files", ("a.pdf", write_pdf(tmp_path / "a.pdf", [[TEXTS[1]]]).read_bytes()))]
    }
    with serving(tmp_path / "w", command="run") as (run, port):
        url, key = (
            f"http://127.0.0.1:{port}/v1",
            re.search(r"/#key=(\S+)", run.stderr.readline())[1],
        )
        assert requests.get(f"{url}/status").status_code == 401
        assert requests.post(f"{url}/items/files", **sent).status_code == 401
        assert requests.post(f"{url}/items/files", **sent, headers={"X-API-Key": key}).ok
        (verdict,) = requests.post(
            f"{url}/predict/files", **sent, headers={"X-API-Key": key}
        ).json()["verdicts"]
        assert (verdict["status"], verdict["review"]) == ("known", True)
        changes = requests.get(f"{url}/changes?after=0", headers={"X-API-Key": key}).json()[
            "changes"
        ]
        assert changes == [asdict(change) for change in workspace.changes()] != []


def test_without_a_key_another_ports_page_is_still_refused(detector, tmp_path):
    on_texts(tmp_path / "w", detector)
    with serving(tmp_path / "w", "--no-auth", command="run") as (_, port):
        url, sent = f"http://127.0.0.1:{port}", {"files": [("files", ("a.txt", TEXTS[1]))]}
        for headers, code in [
            ({}, 200),
            ({"Origin": url}, 200),
            ({"Origin": "http://127.0.0.1:9"}, 403),
            ({"Sec-Fetch-Site": "same-site"}, 403),
        ]:
            assert (
                requests.post(f"{url}/v1/items/files", **sent, headers=headers).status_code == code
            )
