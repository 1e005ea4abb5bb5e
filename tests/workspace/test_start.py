"""A start without labels. The texts use the real default model, since a name means nothing to a tiny one."""

import json

import numpy as np
import openpyxl
import pytest

from noneof import Detector, NoneofError, Workspace
from noneof.inputs.class_list import read_classes
from tests.samples import write_pdf
from tests.tiny import LABELS, TEXTS
from tests.workspace.streams import CENTRES, NAMES, draw, holds

TRUTH = dict(zip(TEXTS, LABELS, strict=True))


def answer(workspace, truth, count):
    asked = workspace.pending(count)
    workspace.answer({item.id: truth[item.id] for item in asked})
    return asked


def pile_of_vectors(path, count=1200, **settings):
    workspace, (vectors, labels) = Workspace.create(path, **settings), draw(count, 0)
    items = workspace.add(vectors)
    return workspace, {item.id: label for item, label in zip(items, labels, strict=True)}


def test_names_suggest_at_once_file_nothing_and_count_as_no_rows(tmp_path):
    workspace = Workspace.create(tmp_path / "w", classes=sorted(set(LABELS)))
    assert workspace.detector.predict(["my bike needs a repair"])[0].closest == "repair"
    items = workspace.add(TEXTS)
    assert np.mean([item.verdict.closest == TRUTH[item.text] for item in items]) > 0.6
    assert {(item.outcome, item.label, item.verdict.review) for item in items} == {
        ("review", None, True)
    }
    detector = Detector.load(tmp_path / "w")
    assert (detector.summary()["rows"], detector.summary()["calibration"]) == (0, "none")
    assert detector.evaluate(TEXTS, LABELS)["accuracy"] > 0.6
    for call in (detector.monitor, detector.explain, detector.adapt, detector.calibrate):
        with pytest.raises(NoneofError, match="too few answers"):
            call(TEXTS)

    # Names that mislead give way to the answers.
    workspace.update(rename={"repair": "delivery", "delivery": "repair"}, retire=["refund"])
    workspace.answer({item.id: TRUTH[item.text] for item in items[::2]})
    workspace.learn()
    assert workspace.detector.evaluate(TEXTS[1::2], LABELS[1::2])["accuracy"] > 0.85


def test_from_nothing_to_filing_within_the_cap(tmp_path):
    workspace, truth = pile_of_vectors(tmp_path / "w")
    assert {truth[item.id] for item in answer(workspace, truth, 8)} == set(NAMES[:4])
    given, left = 8, workspace.status()["start"]["answers_left"]
    while not (status := workspace.status())["filed"]:
        given += len(answer(workspace, truth, 30))
        workspace.learn()
    assert status["start"]["random_answers"] >= 45
    assert given == pytest.approx(left, rel=0.4)
    assert (given < 260, status["open_audits"] <= 10) == (True, True)
    vectors, labels = draw(1000, 1)
    accuracy = np.mean([v.closest for v in workspace.detector.predict(vectors)] == np.array(labels))
    assert status["start"]["accuracy"]["estimate"] == pytest.approx(accuracy, abs=0.06)
    assert not status["start"]["answers_help"]
    for _ in range(4):
        answer(workspace, truth, 40)
        workspace.learn()
    filed = [item for item in workspace.items(2000) if item.outcome in ("filed", "audit")]
    assert len(filed) > 500
    assert np.mean([item.verdict.closest != truth[item.id] for item in filed]) < 0.05
    assert workspace.detector.predict([-5 * CENTRES.sum(axis=0)])[0].status == "unknown"


def test_questions_are_typical_first_and_reach_what_is_far_from_all_answers(tmp_path):
    workspace, truth = pile_of_vectors(tmp_path / "w")
    vectors = dict(zip(truth, draw(1200, 0)[0], strict=True))

    def spread(ids):
        return np.mean(
            [np.linalg.norm(vectors[id] - CENTRES[NAMES.index(truth[id])]) for id in ids]
        )

    assert spread(item.id for item in answer(workspace, truth, 8)) < 0.85 * spread(truth)
    answer(workspace, truth, 40)
    strange = workspace.add(CENTRES[4] + np.random.default_rng(0).standard_normal((70, 16)) / 2)
    assert {item.id for item in strange} & {item.id for item in workspace.pending(3)}
    everything = [item.id for item in workspace.pending(10**6)]
    assert len(everything) == len(set(everything)) == 1200 + 70 - 48


def test_groups_are_named_merged_and_dismissed_by_their_typical_members(tmp_path):
    workspace = Workspace.create(tmp_path / "w", data=TEXTS)
    texts = {item.id: item.text for item in workspace.items(1000)}
    groups = workspace.status()["new"]
    assert all(len(group["key_words"]) == 5 for group in groups)
    assert [group["typical"] for group in groups] == [
        [texts[i] for i in g["ids"][:3]] for g in groups
    ]
    for group, name in zip(groups, ["orders", "orders", None], strict=False):
        workspace.answer(dict.fromkeys(group["ids"][:3], name))
    workspace.learn()
    assert workspace.detector.classes == ["orders"]
    assert len(workspace.status()["new"]) == len(groups) - 3


def test_forgetting_reaches_the_pile(tmp_path):
    workspace, truth = pile_of_vectors(tmp_path / "w", 100)
    answer(workspace, truth, 10)
    workspace.learn()
    gone = workspace.pending(1)[0].id
    vector = draw(100, 0)[0][list(truth).index(gone)].astype(np.float32).tobytes()
    files = [file for file in (tmp_path / "w").rglob("*") if file.is_file()]
    assert any(vector in file.read_bytes() for file in files if file.suffix == ".safetensors")
    workspace.update(forget=[gone])
    assert not any(vector in f.read_bytes() for f in (tmp_path / "w").rglob("*") if f.is_file())


def test_a_pile_that_comes_bit_by_bit_is_taken_in(tmp_path):
    workspace, truth = pile_of_vectors(tmp_path / "w", 3)
    workspace.answer(truth)
    workspace.add(draw(200, 1)[0])
    workspace.learn()
    assert len(workspace.detector._state.evidence.pile) == 203


@pytest.mark.thorough
def test_the_commands_start_from_a_folder_of_documents_or_from_a_table(
    noneof, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "classes.txt").write_text("delivery: where a parcel is\nrepair\n")
    for number, text in enumerate(TEXTS[::20]):
        write_pdf(tmp_path / f"pile/{number}.pdf", [[text]])
    assert "6 wait" in noneof("init", "d", "--classes", "classes.txt", "--inbox", "pile").out
    workspace = Workspace("d")
    assert workspace.items()[-1].verdict.closest == "delivery"
    workspace.answer({item.id: "account" for item in workspace.pending(2)})
    assert "Version 3" in noneof("run", "d", "--once").out
    assert len(list(tmp_path.glob("d/filed/account/*.pdf"))) == 2

    (tmp_path / "pile.csv").write_text("\n".join(["Ticket", *(f'"{text}"' for text in TEXTS)]))
    shown = noneof("init", "t", "--inbox", "pile.csv", "--text-column", "Ticket").out
    assert ("120 wait" in shown, "key words" in shown) == (True, True)
    assert holds(tmp_path / "t/versions", TEXTS[0]) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "\ufefflate_parcel: not here, yet\r\n\r\nRückgabe\r\n".encode()),
        ("c.txt", "late_parcel\tnot here, yet\nRückgabe".encode("utf-16")),
        ("c.csv", 'late_parcel,"not here, yet"\nRückgabe'.encode()),
        (
            "c.csv",
            "Id;Description;Queue name\n1;not here, yet;late_parcel\n;;\n2;;Rückgabe".encode(),
        ),
        ("c.json", json.dumps({"late_parcel": "not here, yet", "Rückgabe": None}).encode()),
        (
            "c.xlsx",
            [
                ["Our queues"],
                ["Name", "Description"],
                ["late_parcel", "not here, yet"],
                ["Rückgabe"],
            ],
        ),
    ],
)
def test_a_list_of_classes_as_people_save_it(name, content, tmp_path):
    if isinstance(content, bytes):
        (tmp_path / name).write_bytes(content)
    else:
        book = openpyxl.Workbook()
        for row in content:
            book.active.append(row)
        book.save(tmp_path / name)
    expected = {"late_parcel": "late parcel: not here, yet", "Rückgabe": "Rückgabe"}
    assert read_classes(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("classes", "fault"),
    [
        ([], "names 0"),
        (["a", "A"], "twice"),
        ({"": "b"}, "name should be"),
        ("no.txt", "cannot be read"),
    ],
)
def test_a_wrong_list_of_classes_is_refused(classes, fault, tmp_path):
    with pytest.raises(NoneofError, match=fault):
        Workspace.create(tmp_path / "w", classes=classes)
    assert not (tmp_path / "w").exists()


def test_a_string_as_the_data_names_a_file(tmp_path):
    (table := tmp_path / "pile.csv").write_text("text\n" + "\n".join(f'"{t}"' for t in TEXTS[:9]))
    assert Workspace.create(tmp_path / "w", data=str(table)).status()["items"] == 9


def test_init_takes_a_model_and_a_rate_and_finds_a_column_of_queues(model, noneof, tmp_path):
    rows = [f'{n};"{TEXTS[n]}";{LABELS[n]}' for n in range(0, 120, 9)]
    (table := tmp_path / "t.csv").write_text(
        "\n".join(["Ticket No.;Customer message;Queue", *rows])
    )
    made = noneof("init", tmp_path / "w", "--data", table, "--model", model(), "--false-alarm", 0.2)
    assert (made.code, "with 5 classes" in made.out) == (0, True)
    assert Workspace(tmp_path / "w").detector.summary()["false_alarm"] == 0.2
