"""A real server process on loopback."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from noneof import Detector, Verdict
from noneof.web.batcher import Batcher, OverloadedError
from tests.samples import MARKUP, same_verdicts, write_pdf
from tests.tiny import LABELS, TEXTS
from tests.web.browsing import check_screen
from tests.web.serving import load, serving

NEW = [f"{text} please" for text in TEXTS[::4]] + ["7 " * 60, ""]


@pytest.fixture(scope="module")
def url(saved):
    with serving(saved, "--max-bytes", 200_000, "--max-batch", 64, "--max-queue", 128) as (_, port):
        yield f"http://127.0.0.1:{port}"


def verdicts(response):
    assert response.status_code == 200, response.text
    return [Verdict(**row) for row in response.json()["verdicts"]]


def test_concurrent_requests_get_the_verdicts_of_python(url, detector):
    def ask(text, **options):
        return verdicts(requests.post(f"{url}/v1/predict", json={"texts": [text], **options}))[0]

    with ThreadPoolExecutor(16) as pool:
        same_verdicts(list(pool.map(ask, NEW)), detector.predict(NEW))
    same_verdicts(
        [ask(text, false_alarm=0.9) for text in NEW], detector.predict(NEW, false_alarm=0.9)
    )
    metrics = requests.get(f"{url}/metrics").text
    for name in (
        'request_seconds_count{route="/v1/predict",status="200"}',
        "unknown_rate 0.",
        "drift_p_value",
    ):
        assert f"noneof_{name}" in metrics


def test_a_name_in_a_request_is_never_opened(url, detector, tmp_path):
    (secret := tmp_path / "secret.txt").write_text(TEXTS[0])
    same_verdicts(
        verdicts(requests.post(f"{url}/v1/predict", json={"texts": [str(secret)]})),
        detector.predict(str(secret)),
    )
    files = [("files", (str(secret), TEXTS[50].encode("utf-16"))), ("files", ("../a.pdf", b"%PDF"))]
    found = verdicts(requests.post(f"{url}/v1/predict/files", files=files))
    same_verdicts(found, detector.predict([TEXTS[50], ""]))
    assert (found[0].id, secret.read_text()) == (str(secret), TEXTS[0])


@pytest.mark.parametrize(
    ("request_", "status", "fault"),
    [
        ({"json": {"text": "hi"}}, 422, "texts"),
        ({"json": {"texts": [1]}}, 422, "texts.0"),
        ({"json": {"texts": [], "\ud800": 1}}, 422, "body"),
        ({"json": {"texts": ["hi"], "false_alarm": 0.0001}}, 422, "9,999 calibration rows"),
        ({"data": "hello"}, 422, "application/json"),
        ({"json": {"texts": ["hi"] * 65}}, 413, "at most 64"),
        ({"json": {"texts": ["a" * 200_000]}}, 413, "200,000 bytes"),
        ({"data": iter([b" " * 150_000] * 2)}, 413, "200,000 bytes"),
        ({"json": {"texts": []}, "headers": {"Host": "example.test"}}, 403, "NONEOF_API_KEY"),
    ],
)
def test_a_bad_request_names_its_fault(url, request_, status, fault):
    response = requests.post(f"{url}/v1/predict", **request_)
    assert (response.status_code, fault in response.json()["detail"]) == (status, True), (
        response.text
    )


def test_overload_gets_429_and_then_recovers(url):
    port = int(url.rpartition(":")[2])
    assert set(load(port, [text * 20 for text in TEXTS], 8, 64, 1)[0]) == {200, 429}
    assert set(load(port, TEXTS, 8, 1, 0.3)[0]) == {200}


@pytest.mark.thorough
def test_schemathesis_finds_no_server_error(url, tmp_path):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{url}/openapi.json",
        "--seed",
        "0",
    ]
    checks = ["--checks", "not_a_server_error,response_schema_conformance", "--max-examples", "20"]
    run = subprocess.run([*command, *checks], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stdout[-3000:]


def test_the_key_and_a_shutdown_with_a_request_in_flight(saved, noneof, monkeypatch):
    monkeypatch.delenv("NONEOF_API_KEY", raising=False)
    # The detector is missing too, so this cannot come to listen.
    assert "Set NONEOF_API_KEY" in noneof("serve", saved / "missing", "--host", "0.0.0.0").err
    with serving(saved, env=os.environ | {"NONEOF_API_KEY": "sesame"}) as (server, port):
        for path, key, status in [
            ("healthz", "", 200),
            ("metrics", "", 401),
            ("metrics", "é", 401),
            ("metrics", "sesame", 200),
        ]:
            headers = {"Authorization": f"Bearer {key}".strip()}
            assert (
                requests.get(f"http://127.0.0.1:{port}/{path}", headers=headers).status_code
                == status
            )
        body = b'{"texts": ["my card"]}'
        head = "POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nX-API-Key: sesame\r\nExpect: 100-continue\r\n"
        with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
            client.sendall(
                f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            )
            assert b"100 Continue" in client.recv(100)
            server.terminate()
            time.sleep(0.5)
            client.sendall(body)
            assert b'"verdicts"' in client.makefile("rb").read()
        server.wait(30)


def test_the_batcher_joins_requests_and_keeps_a_fault_to_its_own():
    batches = []

    def judge(examples, options):
        batches.append(examples)
        return [[options / example] for example in examples]

    async def run():
        batcher = Batcher(judge, most_queued=5, batch=100)
        asked = [([1, 2], 1), ([4], 2), ([0], 1), ([5], 1), ([8], 1)]
        return await asyncio.gather(
            *(batcher.submit(*each) for each in asked), return_exceptions=True
        )

    first, other, faulty, last, refused = asyncio.run(run())
    assert (first, other, last, batches[0]) == ([1, 0.5], [0.5], [0.2], [1, 2, 0, 5])
    assert (type(faulty), type(refused)) == (ZeroDivisionError, OverloadedError)


def test_documents_are_uploaded_and_explained(model, tmp_path):
    files = [write_pdf(tmp_path / f"{n}.pdf", [[TEXTS[n]] * 3]) for n in range(0, 48, 2)]
    documents = {"vision_model": model("dinov2"), "image_size": 32, "ocr": "none"}
    detector = Detector(model=model(), documents=documents)
    detector.fit(files, LABELS[:48:2]).save(tmp_path / "d")
    odd = write_pdf(tmp_path / "odd.pdf", [[TEXTS[0]] * 3, [TEXTS[0]] * 36])
    with serving(tmp_path / "d") as (_, port):
        upload = {"files": ("odd.pdf", odd.read_bytes())}
        (row,) = requests.post(
            f"http://127.0.0.1:{port}/v1/predict/files?explain=true", files=upload
        ).json()["verdicts"]
    (letter := tmp_path / "letter.txt").write_text("7 " * 60)
    assert detector.explain([letter])[0].modality == "text"
    assert row["score"] == pytest.approx(detector.predict([odd])[0].score, rel=1e-4)
    assert (row["page"], row["modality"] in ("image", "layout"), len(row["neighbours"])) == (
        2,
        True,
        3,
    )


def test_the_page(model, browser, tmp_path):
    Detector(model=model()).fit(TEXTS, [MARKUP if y == "delivery" else y for y in LABELS]).save(
        tmp_path / "d"
    )
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    with serving(tmp_path / "d") as (_, port):
        page.goto(f"http://127.0.0.1:{port}/")
        page.fill("#texts", f"{TEXTS[0]} my\n{MARKUP}")
        page.get_by_role("button", name="Judge").click()
        page.wait_for_selector("article")
        first, second = page.locator("article").all()
        assert first.locator("h2").inner_text() == MARKUP
        assert TEXTS[0] in first.locator("li").first.inner_text()
        assert MARKUP in second.inner_text()
        page.fill("#texts", "\n".join([*(f"{TEXTS[0]} {'7 ' * n}" for n in range(11)), "7 " * 60]))
        page.get_by_role("button", name="Judge").click()
        expect(page.locator("article")).to_have_count(12)
        counts = []
        for end in ("End", "Home"):
            with page.expect_response("**/v1/predict"):
                page.locator("#rate").press(end)
            expect(page.locator("article")).to_have_count(12)
            counts.append(page.locator("article.unknown").count())
        assert counts[0] > counts[1] > 0
        check_screen(page)
        page.set_viewport_size({"width": 390, "height": 500})
        page.get_by_role("button", name="Judge").click()
        expect(page.locator("article h2").first).to_be_in_viewport()
        page.set_input_files(
            "#files",
            {
                "name": f"{MARKUP}.pdf".replace("/", ""),
                "mimeType": "application/pdf",
                "buffer": b"x",
            },
        )
        assert "<img src=x" in page.locator("article.unreadable").inner_text()
    assert page.locator("img, b").count() == 0
    assert all(address.startswith(f"http://127.0.0.1:{port}/") for address in asked)


def test_a_stalled_upload_does_not_hold_off_sigterm(saved):
    with serving(saved) as (process, port), socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(
            b"POST /v1/predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 999\r\n\r\n{"
        )
        assert requests.get(f"http://127.0.0.1:{port}/healthz").ok
        process.terminate()
        process.wait(60)
        assert client.recv(100).startswith(b"HTTP/1.1 408")


def test_the_page_says_what_went_wrong(saved, browser, tmp_path):
    page, environment = browser.new_page(), os.environ | {"NONEOF_API_KEY": "sesame"}
    message, cards = page.locator("#message"), page.locator("article")
    (folder := tmp_path / "mail").mkdir()
    for name, text in {"a.txt": TEXTS[0], "big.txt": "a" * 5000}.items():
        (folder / name).write_text(text)
    with serving(saved, "--max-bytes", 2000, env=environment) as (_, port):
        page.goto(f"http://127.0.0.1:{port}/")
        for key, said in (("wrong", "The API key was refused. Check it."), ("sesame", "")):
            page.fill("#key", key)
            page.press("#key", "Enter")
            expect(message).to_have_text(said)
        expect(page.locator("#takes")).to_contain_text(".eml")
        page.set_input_files("#files", sorted(folder.iterdir()))
        expect(cards).to_contain_text(["as ordinary as most", "big.txtIt is too large"])
        expect(cards.first).not_to_contain_text("unusual words")
        expect(page.locator("#files")).to_have_value("")
        if browser.browser_type.name != "chromium":
            pytest.skip("only Chromium can be told to drop a folder")
        (folder / "big.txt").write_text(TEXTS[1])
        drag = {
            "x": 200,
            "y": 200,
            "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
        }
        page.route("**/v1/predict/files*", lambda route: route.abort(), times=1)
        tools = page.context.new_cdp_session(page)
        for step in ("dragEnter", "dragOver", "drop"):
            tools.send("Input.dispatchDragEvent", {"type": step} | drag)
        expect(page.locator("article.known")).to_contain_text("mail/")
        expect(page.locator("article.failed")).to_contain_text("mail/")
    page.fill("#texts", "hello")
    page.get_by_role("button", name="Judge").click()
    expect(cards).to_contain_text(["does not answer"])


def test_sighup_takes_a_new_detector_and_keeps_the_old_one_if_that_is_broken(detector, tmp_path):
    detector.save(folder := tmp_path / "d")
    newer = detector.calibrate(NEW[:-1], false_alarm=0.2)
    with serving(folder) as (process, port):

        def held():
            assert requests.post(f"http://127.0.0.1:{port}/v1/predict", json={"texts": ["hi"]}).ok
            return requests.get(f"http://127.0.0.1:{port}/v1/detector").json()["fingerprint"]

        assert held() == detector.summary()["fingerprint"]
        newer.save(folder)
        process.send_signal(signal.SIGHUP)
        assert any(held() == newer.summary()["fingerprint"] for _ in range(2000))
        (folder / "guard.safetensors").unlink()
        process.send_signal(signal.SIGHUP)
        assert {held() for _ in range(30)} == {newer.summary()["fingerprint"]}
