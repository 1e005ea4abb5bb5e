"""Who may do what, under which name, and that no item goes to two people."""

import base64
import random
import shutil
from collections import Counter

import pytest
from fastapi.routing import iter_route_contexts

from noneof import Workspace
from tests.web.browsing import KEY, Service
from tests.workspace.streams import day, holds, on_vectors

OPEN = {"GET /", "GET /healthz", "GET /openapi.json", "GET /static/{name}"}
ANYONE = {
    "POST /v1/predict", "POST /v1/predict/files", "GET /v1/detector", "GET /v1/items",
    "GET /v1/items/{id:path}", "GET /v1/items/{id:path}/pages/{page:int}",
    "POST /v1/items/{id:path}/answer", "POST /v1/items/{id:path}/undo",
}  # fmt: skip
PEOPLE = {
    *(f"GET /page/{name}" for name in ("me", "card", "picture", "original", "items", "filters")),
    *(f"GET /page/{name}" for name in ("story", "classes", "batch")),
    *(
        f"POST /page/{name}"
        for name in ("next", "group", "answer", "skip", "undo", "dismiss", "batch")
    ),
    "GET /page/batch/picture",
}
NO_CLERKS = {
    "POST /v1/items",
    "POST /v1/items/files",
    "GET /v1/changes",
    "GET /v1/status",
    "GET /metrics",
}
MANAGERS = {
    *(f"POST /page/{name}" for name in ("class", "version", "settings", "key")),
    *("GET /page/settings", "GET /page/keys"),
}
RIGHTS = {
    None: OPEN,
    "clerk": OPEN | ANYONE | PEOPLE,
    "program": OPEN | ANYONE | NO_CLERKS,
    "manager": OPEN | ANYONE | PEOPLE | NO_CLERKS | MANAGERS,
}


@pytest.fixture(scope="module")
def _made(tmp_path_factory):
    workspace = on_vectors(folder := tmp_path_factory.mktemp("roles") / "w", max_error=0.001)
    day(workspace, 1, 150, answering=False)
    return folder


@pytest.fixture
def workspace(_made, tmp_path):
    return Workspace(shutil.copytree(_made, tmp_path / "w"))


def test_every_route_with_every_role(workspace, tmp_path):
    with Service(tmp_path / "w") as service:
        routes = {
            f"{method} {route.path}"
            for route in iter_route_contexts(service.app.routes)
            for method in route.methods - {"HEAD"}
        }
        assert routes == RIGHTS["manager"]
        for role, rights in RIGHTS.items():
            key = workspace.make_key(role, role) if role else "no key"
            codes = {
                route: service.call(
                    route.split(" /")[1].replace("{page:int}", "1").replace("{name}", "main.js"),
                    key=key,
                    method=route.split()[0],
                )
                for route in routes
            }
            assert {
                route for route, r in codes.items() if r.status_code not in (401, 403)
            } == rights


def test_a_name_comes_from_the_key_or_the_proxy_and_only_hashes_are_kept(workspace, tmp_path):
    keys = {role: workspace.make_key(f"the {role}", role) for role in ("clerk", "program", "proxy")}
    with (tmp_path / "w/workspace.toml").open("a") as file:
        file.write('\n[sign_on]\nmanagers = ["mo@example.com"]\n')
    ids, named = (
        [item.id for item in workspace.pending(4)],
        {"X-Forwarded-Email": "ada@example.com"},
    )
    with Service(tmp_path / "w") as service:
        for id, key in zip(ids, (*keys.values(), KEY), strict=True):
            assert service.call(
                f"v1/items/{id}/answer", {"label": "order", "by": "Bo"}, key, **named
            ).ok
        assert service.call("page/me", key=keys["proxy"]).status_code == 403
        assert service.call("page/keys", key=keys["proxy"], **named).status_code == 403
        basic = "Basic " + base64.b64encode(f"mo:{keys['proxy']}".encode()).decode()
        manager = {"Authorization": basic, "X-Forwarded-Email": "Mo@example.com"}
        assert service.call("page/keys", key="", **manager).ok
        forged = service.call(
            "page/key",
            {"name": "x", "role": "manager"},
            "",
            **manager,
            **{"Sec-Fetch-Site": "cross-site"},
        )
        assert forged.status_code == 403
        workspace.revoke_key("the clerk")
        assert service.call("page/me", key=keys["clerk"]).status_code == 401
    names = [workspace.item(id).by for id in ids]
    assert names == ["the clerk", "Bo via the program", "ada@example.com", "Bo"]
    assert [holds(tmp_path / "w", key) for key in keys.values()] == [[]] * 3


@pytest.mark.thorough
def test_five_reviewers_over_ten_restarts_share_no_item_and_lose_no_answer(workspace, tmp_path):
    rng, service, given = random.Random(0), Service(tmp_path / "w"), {}
    keys = {name: workspace.make_key(name) for name in "ABCDE"}
    hands = {name: {} for name in keys}
    for _ in range(11):
        with service:
            for name in rng.sample(sorted(keys) * 2, 10):
                body = {
                    "tab": name,
                    "count": 4 - len(hands[name]),
                    "held": hands[name],
                    "skipped": [],
                }
                dealt = service.call("page/next", body, keys[name]).json()
                assert dealt["lost"] == {}
                hands[name] |= {card["id"]: card["state"] for card in dealt["cards"]}
                assert max(Counter(id for own in hands.values() for id in own).values()) == 1
                id, label = (
                    next(iter(hands[name])),
                    workspace.item(next(iter(hands[name]))).verdict.closest,
                )
                answer = {"seen": {id: hands[name].pop(id)}, "labels": {"label": label}}
                # Now and then the reply is lost, and the page sends its answer again.
                assert all(
                    service.call("page/answer", answer, keys[name]).ok
                    for _ in range(rng.randint(1, 2))
                )
                given[id] = (label, name)
    assert len(given) == 110
    assert {id: ((item := workspace.item(id)).label, item.by) for id in given} == given


def test_odd_labels_and_names_are_taken_or_refused_and_any_id_is_found(detector, tmp_path):
    workspace = Workspace.create(tmp_path / "w", detector=detector)
    workspace.add(["one", "two", "three"], ids=["doc/pages/3", "a/answer", "a/undo"])
    with Service(tmp_path / "w") as service:
        for item in workspace.items():
            assert service.call(f"v1/items/{item.id}").json()["text"] == item.text
        bodies = {"label": 2**70}, {"label": "repair", "by": "\ud800"}, {"label": "a\ud800"}
        assert [
            service.call("v1/items/doc/pages/3/answer", each).status_code for each in bodies
        ] == [200] * 3
        assert service.call("v1/status").ok
