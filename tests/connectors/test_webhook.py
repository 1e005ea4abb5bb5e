"""The webhook gets every change, signed, whatever happens on the way."""

import itertools
import json
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from standardwebhooks import Webhook

from noneof import NoneofError, Workspace
from noneof.workspace.loop import Loop
from tests.workspace.streams import Killed, at_every_step, draw, on_vectors

SECRET = "whsec_bm9uZW9mJ3MgdGVzdHMgc2lnbiB3aXRoIHRoaXM="


@pytest.fixture
def received():
    """The bodies that a receiver on loopback has verified. It has the `url`, and can be held up."""

    class Bodies(list):
        def of(self, kind="item.changed"):
            return [body["data"] for body in self if body["type"] == kind]

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.gate.wait()
            body = self.rfile.read(int(self.headers["content-length"]))
            bodies.append(
                Webhook(SECRET).verify(body, dict(self.headers))
                | {"id": self.headers["webhook-id"]}
            )
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    bodies, server = Bodies(), ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    bodies.url, bodies.gate = (
        f"http://127.0.0.1:{server.server_port}/private-part",
        threading.Event(),
    )
    bodies.gate.set()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield bodies
    server.shutdown()


@pytest.fixture
def workspace(received, line, tmp_path, monkeypatch):
    monkeypatch.setenv("NONEOF_WEBHOOK_SECRET", SECRET)
    (workspace := on_vectors(tmp_path / "w")).use_version(1)
    with (tmp_path / "w/workspace.toml").open("a") as file:
        file.write(f'[webhook]\nurl = "{received.url}"\nremind_after_hours = 1\n')
    workspace.before = workspace.changes(count=10**6)[-1].number
    return workspace


def changes(workspace):
    return [asdict(change) for change in workspace.changes(workspace.before)]


def test_it_gets_each_change_since_it_was_set_up_once_and_in_order(workspace, received):
    workspace.answer({workspace.add(draw(5, 1)[0])[0].id: "poem"}, by="kim")
    for _ in range(2):
        workspace.run(once=True)
    assert received.of() == changes(workspace)
    assert (len(received.of()), set(received[0])) == (6, {"type", "timestamp", "data", "id"})


def test_an_outage_is_shown_and_loses_nothing(workspace, received, line, tmp_path):
    usual, line.interfere = line.interfere, lambda *_: httpx.Response(500)
    workspace.add(draw(5, 1)[0])
    for _ in range(5):
        workspace.run(once=True)
    (state,) = workspace.status()["connectors"]
    assert (state["undelivered"] >= 5, "500" in state["fault"], "private" in json.dumps(state)) == (
        True,
        True,
        False,
    )
    line.interfere = usual
    Workspace(tmp_path / "w").run(once=True)
    assert received.of() == changes(workspace)
    assert [(e["undelivered"], e["fault"]) for e in workspace.status()["connectors"]] == [(0, None)]


def test_a_kill_at_any_step_loses_no_change_and_a_repeat_has_the_same_id(
    workspace, received, line, monkeypatch
):
    for last in range(12):
        workspace.add(draw(2, last + 1)[0])
        steps = itertools.count()

        def die(*_, steps=steps, last=last):
            if next(steps) == last:
                raise Killed

        with monkeypatch.context() as patch, suppress(Killed):
            at_every_step(patch, die)
            patch.setattr(line, "interfere", lambda _, send, die=die: (die(), send(), die())[1])
            workspace.run(once=True)
    workspace.run(once=True)
    once = {body["id"]: body["data"] for body in received if body["type"] == "item.changed"}
    assert (list(once.values()), len(received.of()) > len(once)) == (changes(workspace), True)


def test_retry_after_is_obeyed(workspace, line, tmp_path):
    line.interfere = lambda *_: httpx.Response(429, headers={"retry-after": "3600"})
    workspace.add(draw(2, 1)[0])
    for each in (workspace, Workspace(tmp_path / "w")):
        each.run(once=True)
    assert len(line.requests) == 1


def test_a_message_that_is_always_refused_holds_up_only_its_own_item(workspace, received, line):
    bad, *good = workspace.add(draw(3, 1)[0])
    workspace.answer({bad.id: "poem"})
    line.interfere = lambda request, send: (
        httpx.Response(422) if bad.id.encode() in request.read() else send()
    )
    for _ in range(4):
        workspace.run(once=True)
    assert [change["id"] for change in received.of()] == [item.id for item in good]
    assert workspace.status()["connectors"][0]["undelivered"] == 2
    assert any("422" in warning for warning in workspace.status()["warnings"])


def test_it_hears_once_of_a_warning_and_of_items_that_wait(workspace, received, monkeypatch):
    workspace.add(5 * draw(4, 1, ["a", "b", "c", "d", "poem"])[0])
    workspace.run(once=True)
    later = time.time() + 4000
    monkeypatch.setattr("noneof.workspace.notices.time", type("Clock", (), {"time": lambda: later}))
    for _ in range(2):
        workspace.run(once=True)
    assert ["paused" in each["text"] for each in received.of("workspace.warning")] == [True]
    assert [each["items"] for each in received.of("items.waiting")] == [
        workspace.status()["pending"]
    ]


def test_a_receiver_that_hangs_holds_up_no_filing(workspace, received, line):
    received.gate.clear()
    with Loop(workspace._site):
        workspace.add(draw(1, 1)[0])
        while not line.requests:
            time.sleep(0.01)
        assert (len(workspace.add(draw(50, 2)[0])), received) == (50, [])
        received.gate.set()


def test_nothing_is_sent_without_a_secret_or_from_a_copy(
    workspace, received, tmp_path, monkeypatch
):
    workspace.add(draw(1, 1)[0])
    (copy := Workspace(shutil.copytree(tmp_path / "w", tmp_path / "copy"))).run(once=True)
    monkeypatch.delenv("NONEOF_WEBHOOK_SECRET")
    workspace.run(once=True)
    assert received == []
    assert "is a copy" in copy.status()["connectors"][0]["fault"]
    assert "NONEOF_WEBHOOK_SECRET" in workspace.status()["connectors"][0]["fault"]


def test_an_address_that_is_none_is_refused(workspace, tmp_path):
    settings = tmp_path / "w/workspace.toml"
    settings.write_text(settings.read_text().replace("http://", "file://"))
    with pytest.raises(NoneofError, match=r"webhook\.url"):
        Workspace(tmp_path / "w")
