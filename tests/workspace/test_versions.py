"""Rounds of learning, going back, and edits that reach every version."""

import pytest

from noneof import Detector, NoneofError
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import day, draw, edit_settings, holds, on_texts, on_vectors


def kept(folder):
    return [Detector.load(version) for version in sorted(folder.glob("versions/*-*"))]


def test_versions_share_their_models_and_old_ones_are_pruned(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    edit_settings(tmp_path / "w", keep_versions=2)
    assert workspace.learn() == workspace.learn() == 2
    workspace.answer({workspace.add(["One more late parcel"])[0].id: "delivery"})
    assert workspace.learn() == 3
    assert [each["version"] for each in workspace.status()["versions"]] == [2, 3]
    graphs = [file.stat().st_ino for file in tmp_path.glob("w/versions/*/model/graph.onnx")]
    assert (len(graphs), len(set(graphs))) == (2, 1)


def test_a_clearly_worse_version_is_not_put_to_work_until_the_answers_are_mended(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    assert workspace.learn() == 2
    _, truth = day(workspace, 1, 500, answering=False)
    workspace.answer(dict.fromkeys(truth, "order"))
    assert workspace.learn() == 2
    assert any("Version 3 was not put to work" in each for each in workspace.status()["warnings"])
    workspace.answer(truth)
    assert workspace.learn() == 4


def test_going_back_pauses_learning_and_loses_no_answer(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    day(workspace, 1, 300, ["invoice", "letter", "order", "claim", "poem"])
    workspace.learn()
    workspace.use_version(1)
    workspace.run(once=True)
    assert "poem" not in Detector.load(tmp_path / "w").classes
    assert any("Learning is paused" in each for each in workspace.status()["warnings"])
    assert (workspace.learn(), "poem" in workspace.detector.classes) == (3, True)


def test_classes_are_swapped_merged_and_retired_everywhere(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    workspace.learn()
    items, _ = day(workspace, 1)
    invoice, claim = (next(i for i in items if i.label == name) for name in ("invoice", "claim"))
    misfiled = workspace.status()["misfiled"]
    workspace.update(rename={"invoice": "letter", "letter": "invoice"})
    assert (workspace.item(invoice.id).label, workspace.status()["misfiled"]) == (
        "letter",
        pytest.approx(misfiled),
    )
    workspace.update(rename={"invoice": "ORDER"}, retire=["claim"])
    workspace.learn()
    assert [sorted(each.classes) for each in kept(tmp_path / "w")] == [["letter", "order"]] * 3
    assert workspace.item(claim.id).label == "claim"
    workspace.answer({invoice.id: "invoice"})
    assert workspace.item(invoice.id).label == "order"
    assert workspace.add(draw(1, 0, ["x"])[0])[0].verdict.closest == "letter"


def test_forgetting_reaches_the_ledger_and_every_version(detector, tmp_path):
    workspace = on_texts(tmp_path / "w", detector)
    texts = ["Quentin Zed wants 77 77", "Quentin again, unanswered 7 7 7 7 7 7", "Xavier 7 8 9"]
    items = workspace.add(texts, groups=["q@example.org", "q@example.org", None])
    workspace.answer({items[0].id: "account", items[2].id: "account"})
    workspace.learn()
    rows = [each.summary()["rows"] for each in kept(tmp_path / "w")]
    assert holds(tmp_path, "Quentin")
    workspace.update(forget_group=["q@example.org"], forget=["1"])
    assert (
        holds(tmp_path, "Quentin")
        == holds(tmp_path, "q@example")
        == holds(tmp_path, f'"{TEXTS[0]}"')
        == []
    )
    assert [each.summary()["rows"] for each in kept(tmp_path / "w")] == [rows[0] - 1, rows[1] - 2]
    assert (workspace.item(items[2].id).text, workspace.pending()) == (texts[2], [])


def test_an_edit_that_fails_in_one_version_changes_none(tmp_path):
    workspace = on_vectors(tmp_path / "w")
    workspace.answer({workspace.items(1)[0].id: "memo"})
    workspace.learn()
    before = workspace.status(), sorted(tmp_path.glob("w/versions/*"))
    with pytest.raises(NoneofError, match="no row of a known class"):
        workspace.update(retire=["invoice", "letter", "order", "claim"])
    assert (workspace.status(), sorted(tmp_path.glob("w/versions/*"))) == before


def test_a_model_with_fixed_classes_learns_a_new_one_as_none_of_them(model, tmp_path):
    own = Detector(model=model("bert", tuple(sorted(set(LABELS))))).fit(TEXTS, LABELS)
    workspace = on_texts(tmp_path / "w", own)
    workspace.answer({workspace.add(["A poem about parcels"])[0].id: "poem"})
    assert workspace.learn() == 2
    assert workspace.detector.predict(["A poem about parcels"])[0].status == "unknown"
