"""paperless-ngx, GitHub and Gitea: what is learned, what is written, and whose word counts."""

import random
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from noneof import NoneofError, Workspace
from noneof.connectors.trackers.address import Address
from noneof.detector.encoding import model_files
from tests.connectors.systems import KINDS, new_system
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import holds

ODD, REVIEW = ("7 " * 60).strip(), "needs review"
SURE = {f"area/{LABELS[1]}", "all", f"tag {LABELS[1]}"}
ISSUES = pytest.mark.parametrize("system", ["github", "gitea"], indirect=True)
ARCHIVE = pytest.mark.parametrize("system", ["paperless"], indirect=True)
GITHUB = pytest.mark.parametrize("system", ["github"], indirect=True)


@pytest.fixture(params=KINDS)
def system(request):
    return new_system(request.param, request)


@pytest.fixture
def workspace(system, with_fields, tmp_path):
    """It files in both its fields, and learns no more."""
    for label in SURE:
        system.id_of(label)
    detector = with_fields(*system.fields)
    workspace = Workspace.create(
        tmp_path / "w", detector=detector, max_error=0.5, audit=0.001, **system.settings
    )
    items = workspace.add([f"{text} now" for text in TEXTS[::4]])
    values = ((label, ["all", f"tag {label}"]) for label in LABELS[::4])
    workspace.answer(
        {
            e.id: dict(zip(system.fields, own, strict=True))
            for e, own in zip(items, values, strict=True)
        }
    )
    workspace.use_version(1)
    workspace.run(once=True)
    return workspace


def after_a_round(workspace, key):
    workspace.run(once=True)
    return list(workspace.item(key).labels.values())


def answers(workspace, key):
    return [each.by for each in workspace.changes() if each.id == key and each.by != "detector"]


def test_init_learns_the_history_and_only_reads_and_run_then_labels(
    system, line, model, noneof, tmp_path, monkeypatch
):
    monkeypatch.setattr(model_files, "_download", lambda name: Path(model()))
    for text, label in list(zip(TEXTS, LABELS, strict=True))[::2]:
        system.add(text, [f"area/{label}", "all", f"tag {label}"])
    waiting, sets = system.add(ODD), [f"--label-column={e}" for e in system.settings.values()][1:]
    made = noneof("init", tmp_path / "w", "--inbox", system.address, "--max-error", 0.4, *sets)
    assert (made.code, line.writes()) == (0, [])
    assert all(f"Forecast for {field}" in made.out for field in system.fields)
    assert "on the 1 latest that nobody has sorted" in made.err
    sure, labelled = system.add(TEXTS[2]), system.add(TEXTS[0], ["area/payment"])
    assert noneof("run", tmp_path / "w", "--once").code == 0
    assert (system.labels(waiting), system.labels(sure)) == ({REVIEW}, SURE)
    assert "area/payment" in system.labels(labelled)
    assert (
        Workspace(tmp_path / "w").status()["items"],
        system.token == "noneof" or not holds(tmp_path, system.token),
    ) == (3, True)


def test_what_a_person_sets_is_an_answer_and_what_noneof_or_a_program_sets_is_none(
    workspace, system, tmp_path
):
    sure, odd, robots = system.add(TEXTS[1]), system.add(ODD), system.add(f"{ODD} 8")
    settings = tmp_path / "w/workspace.toml"
    settings.write_text(settings.read_text().replace("programs = []", 'programs = ["triage-bot"]'))
    workspace.run(once=True)
    assert (after_a_round(workspace, sure)[0], answers(workspace, sure)) == (LABELS[1], [])
    system.edit(sure, put=["area/payment", "urgent"], take=["all"])
    system.edit(odd, put=["area/repair", "all"], by="noneof")
    system.edit(robots, put=["area/refund"], by="triage-bot")
    assert after_a_round(workspace, sure) == ["payment", [f"tag {LABELS[1]}", "urgent"]]
    assert (set(answers(workspace, sure)), answers(workspace, robots)) == ({"kim"}, [])
    assert after_a_round(workspace, odd) == ["repair", ["all"]]
    assert system.labels(sure) == {"area/payment", f"tag {LABELS[1]}", "urgent"}
    assert (system.labels(odd), system.labels(robots)) == (
        {"area/repair", "all"},
        {"area/refund", REVIEW},
    )
    assert [each["undelivered"] for each in workspace.status()["connectors"]] == [0]


def test_an_answer_on_the_page_is_written_and_its_undoing_too(workspace, system):
    odd = system.add(ODD)
    workspace.run(once=True)
    workspace.answer({odd: dict(zip(system.fields, ["a/b & c", ["new"]], strict=True))}, by="ann")
    workspace.run(once=True)
    assert (system.labels(odd), answers(workspace, odd)) == ({"area/a/b & c", "new"}, ["ann"])
    workspace.undo([odd])
    workspace.run(once=True)
    assert system.labels(odd) == {REVIEW}


def test_taking_off_the_mark_accepts_a_thing_and_taking_off_a_class_asks_again(workspace, system):
    sure, odd = system.add(TEXTS[1]), system.add(ODD)
    workspace.run(once=True)
    system.edit(odd, take=[REVIEW])
    system.edit(sure, take=[f"area/{LABELS[1]}"])
    assert (after_a_round(workspace, odd), workspace.item(odd).pending) == ([None, []], False)
    assert (system.labels(odd), system.labels(sure)) == (set(), {REVIEW, "all", f"tag {LABELS[1]}"})


def test_a_person_who_acts_just_before_the_write_keeps_their_class(workspace, system, line):
    key, usual = system.add(TEXTS[1]), line.interfere

    def just_before(request, send):
        if request.method == "POST":
            line.interfere = usual
            system.edit(key, put=["area/payment"])
        return send()

    line.interfere = just_before
    workspace.run(once=True)
    assert after_a_round(workspace, key)[0] == "payment"
    assert [each for each in system.labels(key) if each.startswith("area/")] == ["area/payment"]


def test_renamed_and_deleted_labels_and_things_are_followed(workspace, system, tmp_path):
    sure, odd = system.add(TEXTS[1]), system.add(ODD)
    workspace.run(once=True)
    system.rename_label(f"area/{LABELS[1]}", "area/parcels")
    system.delete_label("all")
    system.delete(odd)
    workspace = Workspace(tmp_path / "w")
    assert (after_a_round(workspace, sure)[0], workspace.item(odd).pending) == ("parcels", False)
    fields = workspace.detector.summary()["fields"].values()
    assert {"parcels", "all", LABELS[1]} & {
        e for own in fields for e in own.get("tags") or own["classes"]
    } == {"parcels"}
    later = system.add(f"{TEXTS[1]} please")
    workspace.run(once=True)
    assert system.labels(later) == system.labels(sure) == {"area/parcels", f"tag {LABELS[1]}"}
    assert not workspace.item(sure).answered


@ISSUES
def test_closing_is_an_outcome_that_teaches_no_guess(workspace, system):
    sure, stale, odd = system.add(TEXTS[1]), system.add(TEXTS[2]), system.add(ODD)
    workspace.run(once=True)
    version = workspace.learn()
    system.close(sure)
    system.close(odd)
    system.close(stale, by="triage-bot")
    workspace.run(once=True)
    assert [
        (workspace.item(k).answered, workspace.item(k).pending) for k in (sure, stale, odd)
    ] == [(True, False), (False, False), (False, False)]
    assert (workspace.learn(), system.labels(odd), system.labels(sure)) == (version, set(), SURE)


@GITHUB
def test_labels_that_came_with_an_issue_stay_and_only_its_class_is_an_answer(
    workspace, system, monkeypatch
):
    monkeypatch.setattr("noneof.connectors.trackers.issues._AT_FIRST_SECONDS", 60)
    key = system.add(TEXTS[1], ["area/payment", "from a template"])
    workspace.run(once=True)
    assert system.labels(key) == {"area/payment", "from a template", "all", f"tag {LABELS[1]}"}
    assert (answers(workspace, key), workspace.item(key).label) == (["kim"], "payment")


@GITHUB
def test_an_answer_on_the_page_and_another_tag_there_are_merged(workspace, system):
    key = system.add(TEXTS[1])
    workspace.run(once=True)
    workspace.answer({key: {"labels": ["crash"]}}, by="lee")
    system.edit(key, put=["stale"])
    assert sorted(after_a_round(workspace, key)[1]) == ["crash", "stale"]
    assert system.labels(key) == {f"area/{LABELS[1]}", "crash", "stale"}


@GITHUB
def test_the_mark_may_be_renamed_and_a_person_may_put_it_or_reopen(workspace, system):
    sure, odd, closed = system.add(TEXTS[1]), system.add(ODD), system.add(f"{ODD} 8")
    workspace.run(once=True)
    system.rename_label(REVIEW, "triage")
    system.edit(odd, take=["triage"])
    system.edit(sure, put=["triage"])
    system.close(closed)
    workspace.run(once=True)
    assert [workspace.item(key).pending for key in (sure, odd, closed)] == [True, False, False]
    system.close(closed, state="open")
    workspace.run(once=True)
    assert [system.labels(key) for key in (sure, odd, closed)] == [{"triage"}, set(), {"triage"}]


@GITHUB
def test_a_program_that_closes_an_issue_leaves_its_audit_open(workspace, system):
    workspace.configure(audit=1.0)
    key = system.add(TEXTS[1])
    workspace.run(once=True)
    system.close(key, by="triage-bot")
    workspace.run(once=True)
    assert ((item := workspace.item(key)).outcome, item.pending) == ("audit", True)


@ARCHIVE
def test_inbox_tags_and_what_is_never_assigned_are_left_alone_and_a_tag_brings_its_parent(
    workspace, system
):
    system.id_of("inbox", is_inbox_tag=True)
    system.ask("PATCH", f"tags/{system.id_of('all')}/", matching_algorithm=0)
    system.ask("PATCH", f"tags/{system.id_of(f'tag {LABELS[1]}')}/", parent=system.id_of("topics"))
    key = system.add(TEXTS[1], ["inbox"])
    workspace.run(once=True)
    assert system.labels(key) == SURE - {"all"} | {"inbox", "topics"}
    system.edit(key, take=["inbox"])
    workspace.run(once=True)
    assert answers(workspace, key) == []


@ARCHIVE
def test_the_archives_own_guess_is_replaced_and_an_uploaders_choice_is_not(workspace, system):
    if not system.stand_in:
        pytest.skip("a real archive guesses only once it has been trained")
    kind = system.id_of("area/payment")
    keys = [str(system.stand_in.consume(TEXTS[n], kind, is_guess=n == 1)) for n in (1, 2)]
    workspace.run(once=True)
    assert ["area/payment" in system.labels(key) for key in keys] == [False, True]


def test_failing_requests_lose_no_label_and_no_edit(workspace, system, line, tmp_path):
    rng, keys = random.Random(0), [system.add(text) for text in TEXTS[1:9]]

    def fail(request, send):
        if (luck := rng.random()) < 0.1:
            return httpx.Response(503)
        response = send()
        if luck < 0.2:
            raise httpx.ReadTimeout("it arrived, but its answer did not")
        return response

    line.interfere = fail
    for number in range(30):
        if number < 4:
            system.edit(keys[number], put=["area/payment"])
        with suppress(NoneofError):
            workspace.run(once=True)
    classes = [[each for each in system.labels(key) if each.startswith("area/")] for key in keys]
    assert classes == [[f"area/{workspace.item(key).label}"] for key in keys]
    assert [
        (workspace.item(key).answered, "payment" in own[0])
        for key, own in zip(keys, classes, strict=True)
    ] == [(True, True)] * 4 + [(False, False)] * 4


@GITHUB
def test_a_limit_is_obeyed_by_the_next_process_too(workspace, system, line, tmp_path):
    line.interfere = lambda *_: httpx.Response(403, headers={"retry-after": "600"})
    line.requests.clear()
    for each in (workspace, Workspace(tmp_path / "w")):
        with pytest.raises(NoneofError, match="asks for a pause"):
            each.run(once=True)
    assert len(line.requests) == 1


@GITHUB
def test_an_expired_token_is_fetched_anew_and_goes_to_no_other_host(
    workspace, system, line, monkeypatch
):
    key = system.add(TEXTS[1])
    monkeypatch.setenv("NONEOF_GITHUB_TOKEN_COMMAND", "echo fresh")
    line.interfere = lambda request, send: (
        send() if "fresh" in request.headers["authorization"] else httpx.Response(401)
    )
    workspace.run(once=True)
    assert system.labels(key) == SURE
    line.interfere = lambda *_: httpx.Response(301, headers={"location": "https://else.example/"})
    with pytest.raises(NoneofError, match="does not follow"):
        workspace.run(once=True)
    assert {request.url.host for request in line.requests} == {"api.github.com"}


@GITHUB
def test_a_history_that_lags_is_waited_for(workspace, system, line):
    key = system.add(ODD)
    workspace.run(once=True)
    system.edit(key, put=["area/repair"])
    late = system.history[key].pop()
    workspace._site.pipeline.visit()
    system.history[key].append(late)
    assert after_a_round(workspace, key)[0] == "repair"


def test_an_idle_visit_makes_a_few_requests_and_is_not_repeated_at_once(workspace, system, line):
    system.add(TEXTS[1])
    workspace.run(once=True)
    line.requests.clear()
    workspace._site.pipeline.visit()
    count = len(line.requests)
    workspace._site.pipeline.visit(watching=True)
    assert 0 < count == len(line.requests) <= 4


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("paperless+https://host/docs/api/", "paperless+https://host/docs"),
        (Path("https://github.com/kim/tool/issues"), "github+https://github.com/kim/tool"),
        ("gitea+http://host:3000/git/kim/tool.git", "gitea+http://host:3000/git/kim/tool"),
    ],
)
def test_addresses(written, saved):
    assert str(Address.of(written)) == saved


@pytest.mark.parametrize(
    "written",
    [
        "https://host/a/b",
        "gitea+https://host/a",
        "paperless+https://me:sesame@host",
        "gitea+http://h:x/a/b",
    ],
)
def test_a_faulty_address_is_refused_without_its_secret(written):
    with pytest.raises(NoneofError) as fault:
        Address.of(written)
    assert "sesame" not in str(fault.value)
