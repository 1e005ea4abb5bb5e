"""Several fields and tags in a workspace, and the paths that a template makes of them."""

import shutil
from datetime import date

import numpy as np
import pandas
import pytest

from noneof import Detector, NoneofError, Workspace
from tests.tickets import COMPONENTS, tickets
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import edit_settings


def started(folder, **settings):
    vectors, labels = tickets(600, 100)
    history = pandas.DataFrame(labels).assign(v=list(vectors))
    columns = {
        "vector_column": "v",
        "label_column": ["product", "component"],
        "tags_column": "tags",
    }
    return Workspace.create(folder, data=history, **columns | settings)


def day(workspace, seed, count=300):
    vectors, labels = tickets(count, seed)
    items = workspace.add(vectors)
    truth = {item.id: own for item, own in zip(items, labels, strict=True)}
    while asked := workspace.pending(10**6):
        workspace.answer(
            {item.id: {k: truth[item.id][k] for k in item.questions} for item in asked}
        )
    return items, truth


@pytest.fixture(scope="module")
def _made(tmp_path_factory):
    started(
        folder := tmp_path_factory.mktemp("fields") / "w", max_error={None: 0.05, "component": 0.08}
    )
    return folder


@pytest.fixture
def workspace(_made, tmp_path):
    return Workspace(shutil.copytree(_made, tmp_path / "w"))


def test_an_item_goes_on_with_its_sure_fields_and_only_the_rest_is_asked(workspace):
    items = workspace.add(tickets(200, 1)[0])
    item = next(
        e
        for e in items
        if e.outcome == "filed" and list(e.questions) == ["component"] and e.undecided
    )
    assert (item.pending, item.undecided, item.labels["component"]) == (True, ["component"], None)
    assert item.labels["product"] == item.label
    waiting = [each.id for each in workspace.pending(1000)]
    assert sorted(waiting) == sorted(each.id for each in items if each.pending)
    status = workspace.status()
    assert (status["items"], status["pending"]) == (200, len(waiting))
    assert (
        status["filed"]
        == sum(not each.undecided for each in items)
        < status["fields"]["product"]["filed"]
    )
    assert [own["max_error"] for own in status["fields"].values()] == [0.05, 0.08, 0.05]
    assert all(0 < own["forecast"]["filed"] <= 1 for own in status["fields"].values())


def test_each_field_keeps_its_cap_and_the_missed_tags_are_estimated(workspace):
    items, truth = [], {}
    for seed in range(1, 5):
        new, own = day(workspace, seed)
        items, truth = items + new, truth | own
    workspace.learn()
    fields = workspace.status()["fields"]
    for name in ("product", "component"):
        wrong = [e.labels[name] != truth[e.id][name] for e in items if e.labels[name]]
        assert len(wrong) == fields[name]["filed"] > 300
        assert np.mean(wrong) <= fields[name]["max_error"]
        # So few are wrong that the interval is compared in whole items.
        assert round(fields[name]["misfiled"]["low"] * len(wrong)) <= sum(wrong)
    tagged = [
        (e.labels["tags"], truth[e.id]["tags"]) for e in items if e.labels["tags"] is not None
    ]
    wrong = [tag not in right for put, right in tagged for tag in put]
    missed = [tag not in put for put, right in tagged for tag in right]
    assert len(wrong) == fields["tags"]["tags"] > 300
    assert fields["tags"]["misfiled"]["low"] <= np.mean(wrong) <= 0.05
    assert (
        0 < fields["tags"]["missed"]["low"] <= np.mean(missed) <= fields["tags"]["missed"]["high"]
    )
    assert all(
        e.labels["component"] in COMPONENTS[e.label]
        for e in items
        if e.label and e.labels["component"]
    )
    assert all(own["rows"] > 620 for own in workspace.detector.summary()["fields"].values())


def test_an_answer_that_makes_an_unseen_pair_puts_the_other_field_back_and_undo_mends_both(
    workspace,
):
    item = next(e for e in workspace.add(tickets(50, 2)[0]) if e.label == "web" and not e.pending)
    workspace.answer({item.id: {"product": "phone", "tags": ["new", "ui"]}}, by="kim")
    assert workspace.item(item.id).labels == {
        "product": "phone",
        "component": None,
        "tags": ["new", "ui"],
    }
    change = workspace.changes()[-1]
    assert (change.by, change.pending, change.undecided) == ("kim", True, ["component"])
    workspace.undo([item.id])
    assert (workspace.item(item.id).labels, workspace.item(item.id).pending) == (item.labels, False)
    assert "new" not in [each["class"] for each in workspace.status()["fields"]["tags"]["classes"]]


def test_answers_to_what_was_put_back_do_not_count_as_a_sample(workspace):
    items = [e for e in workspace.add(tickets(200, 2)[0]) if e.label == "web" and not e.pending]
    workspace.answer({item.id: {"component": "camera"} for item in items})
    workspace.answer({item.id: {"product": "phone"} for item in items})
    assert (len(items) > 20, any(workspace.item(item.id).pending for item in items)) == (
        True,
        False,
    )
    assert not any(each["stopped"] for each in workspace.status()["classes"])


def test_tags_are_learned_renamed_found_and_forgotten(workspace):
    first, second = workspace.add(tickets(2, 3)[0])
    workspace.answer({first.id: {"tags": ["rare", "slow"]}, second.id: {"tags": []}})
    workspace.learn()
    workspace.update(rename={"slow": "sluggish"})
    assert [workspace.item(e.id).labels["tags"] for e in (first, second)] == [
        ["rare", "sluggish"],
        [],
    ]
    assert [each.id for each in workspace.items(label="rare")] == [first.id]
    assert workspace.detector.summary()["fields"]["tags"]["tags"] == [
        "crash",
        "sluggish",
        "ui",
        "rare",
    ]
    workspace.update(forget=[first.id])
    assert "rare" not in workspace.detector.summary()["fields"]["tags"]["tags"]


@pytest.mark.parametrize(
    ("answer", "fault"), [({"colour": "red"}, "no field"), (["a", "b"], "one class"), ({}, "empty")]
)
def test_a_faulty_answer_is_refused(workspace, answer, fault):
    (item,) = workspace.add(tickets(1, 4)[0])
    with pytest.raises(NoneofError, match=fault):
        workspace.answer({item.id: answer})


def test_tags_alone_make_a_workspace(tmp_path, noneof):
    workspace = started(tmp_path / "w", label_column=None, max_error=0.1)
    items, _ = day(workspace, 1, 100)
    assert sum(isinstance(item.label, list) for item in items) > 50
    assert workspace.learn() == 2
    said = noneof(
        "status", tmp_path / "w", "--items", tmp_path / "i.csv", "--report", tmp_path / "r.html"
    ).out
    assert ("Tags missed" in said, "Tags missed" in (tmp_path / "r.html").read_text()) == (
        True,
        True,
    )
    assert "labels.tags" in (tmp_path / "i.csv").read_text()


@pytest.fixture(scope="module")
def two_fields(model):
    labels = [{"type": own, "from": "AB"[n % 2]} for n, own in enumerate(LABELS)]
    return Detector(model=model()).fit(TEXTS, labels)


@pytest.fixture
def archive(two_fields, tmp_path):
    """A workspace that files nothing by itself yet, with three files; and what lies in its filed folder."""
    template, filed = "{type}/{from}/{date} {name}", tmp_path / "filed"
    workspace = Workspace.create(tmp_path / "w", detector=two_fields, into=filed, template=template)
    for name, text in zip("abc", TEXTS, strict=False):
        (tmp_path / f"{name}.txt").write_text(f"{text} now")
    workspace.add([tmp_path / f"{name}.txt" for name in "abc"], ids=list("abc"))
    return workspace, filed


def place(workspace, filed, id):
    return workspace.item(id).path.relative_to(filed).as_posix().replace(str(date.today()), "TODAY")


def test_a_template_makes_the_path_as_far_as_the_fields_are_decided(archive):
    workspace, filed = archive
    assert place(*archive, "a") == "_review/TODAY a.txt"
    workspace.answer({"a": "refund"})
    assert place(*archive, "a") == "refund/_review/TODAY a.txt"
    workspace.answer({"a": {"from": "../../out"}})
    assert workspace.item("a").path.resolve().parent.parent == filed.resolve() / "refund"
    assert len(list(filed.rglob("*a.txt"))) == 1


def test_a_move_answers_the_fields_that_it_changes(archive):
    workspace, filed = archive
    for folder, name in (("repair/B", "mine.txt"), ("payment/B", "mine.txt")):
        (filed / folder).mkdir(exist_ok=True)
        workspace.item("a").path.rename(filed / folder / name)
        workspace.run(once=True)
        assert list(workspace.item("a").labels.values()) == folder.split("/")
    assert place(*archive, "a") == "payment/B/mine.txt"
    workspace.item("b").path.rename(filed / "repair" / "b.txt")
    workspace.run(once=True)
    assert (workspace.item("b").undecided, place(*archive, "b")) == (
        ["from"],
        "repair/_review/b.txt",
    )


def test_renaming_a_deeper_folder_renames_its_class_and_answers_nothing(archive):
    workspace, filed = archive
    workspace.answer({"a": {"type": "refund", "from": "A"}, "b": {"type": "repair", "from": "A"}})
    (filed / "refund/A").rename(filed / "refund/Acme")
    workspace.run(once=True)
    assert place(*archive, "b") == "repair/Acme/TODAY b.txt"
    assert workspace.detector.summary()["fields"]["from"]["classes"] == ["Acme", "B"]


@pytest.mark.parametrize(
    "template",
    ["../{type}/{name}", "/{type}/{name}", "{colour}/{name}", "{type}", "{type}-{from}/{name}"],
)
def test_a_faulty_template_is_refused(archive, template, tmp_path):
    edit_settings(tmp_path / "w", template=f'"{template}"')
    with pytest.raises(NoneofError, match="The template"):
        Workspace(tmp_path / "w")


def test_review_on_each_fields_verdict_follows_that_fields_cap(workspace):
    workspace.configure(max_error_by_field={"component": 0.001})
    vectors, _ = tickets(60, 9)
    verdicts, items = workspace.detector.predict(vectors), workspace.add(vectors)
    for field in ("component", "tags"):
        asked = [field in item.undecided for item in items]
        assert all(
            own or not each.of(field).review for each, own in zip(verdicts, asked, strict=True)
        )
        assert (field == "component") == all(each.of(field).review for each in verdicts)
