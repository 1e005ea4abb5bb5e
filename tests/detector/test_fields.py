"""Several fields, tags and context in a detector."""

import csv
import json

import numpy as np
import pandas
import pytest
from scipy.optimize import minimize
from sklearn.metrics import f1_score

from noneof import Detector, NoneofError, to_frame
from noneof.detector.fitting.tagger import _logistic
from noneof.detector.pooling.extractor import Extractor
from noneof.errors import NothingNewError
from tests.samples import thorough
from tests.tickets import COMPONENTS, TAGS, ticket_detector, tickets
from tests.tiny import LABELS, TEXTS


def test_each_field_is_named_and_the_first_is_as_it_would_be_alone():
    (vectors, labels), (asked, truth) = tickets(400, 1000), tickets(300, 1)
    verdicts = ticket_detector().predict(asked)
    alone = Detector().fit(vectors, [each["product"] for each in labels]).predict(asked)
    assert [(v.label, v.risk) for v in verdicts] == [(v.label, v.risk) for v in alone]
    assert (alone[0].fields, list(verdicts[0].labels)) == ({}, ["product", "component", "tags"])
    pairs = [
        (v.fields["component"].closest, own["component"])
        for v, own in zip(verdicts, truth, strict=True)
    ]
    assert np.mean([found == right for found, right in pairs]) > 0.75


def test_a_later_fields_confidence_is_as_it_would_be_alone():
    (vectors, labels), (asked, _) = tickets(400, 1000), tickets(300, 1)
    alone = Detector().fit(vectors, [each["component"] for each in labels]).predict(asked)
    found = [verdict.fields["component"].confidence for verdict in ticket_detector().predict(asked)]
    assert found == pytest.approx([verdict.confidence for verdict in alone], abs=0.01)


def test_no_pair_that_was_never_seen_goes_without_review():
    verdicts = ticket_detector().predict(0.3 * np.random.default_rng(0).standard_normal((2000, 24)))
    unseen = [v for v in verdicts if v.fields["component"].closest not in COMPONENTS[v.closest]]
    assert unseen
    assert all(v.fields["component"].review for v in unseen)
    assert ticket_detector().summary()["fields"]["component"]["goes_with"] == ["product"]


def test_fields_that_have_nothing_to_do_with_each_other_form_no_pairs():
    vectors, labels = tickets(400, 2)
    labels = [{"product": e["product"], "urgent": "slow" in e["tags"]} for e in labels]
    assert Detector().fit(vectors, labels).summary()["fields"]["urgent"]["goes_with"] == []


def test_the_figures_of_tags_are_scikit_learns():
    asked, truth = tickets(300, 3)
    figures = ticket_detector().evaluate(asked, truth)["fields"]["tags"]
    put = [v.fields["tags"].closest for v in ticket_detector().predict(asked)]
    marks = [
        [[tag in own for tag in TAGS] for own in side] for side in ([e["tags"] for e in truth], put)
    ]
    assert figures["micro_f1"] == pytest.approx(f1_score(*marks, average="micro"))
    assert figures["micro_f1"] > 0.8


def test_the_taggers_regression_is_that_of_a_plain_optimiser():
    rng = np.random.default_rng(0)
    seen, usual = rng.standard_normal((2, 200, 3)), np.array([1.0, 0, -1])
    truth = seen @ [4, -2, 0] + rng.standard_normal((2, 200)) > 0
    for weights, rows, wanted in zip(_logistic(seen, truth, usual, 0.1), seen, truth, strict=True):

        def loss(w, rows=rows, wanted=wanted):
            return np.sum(np.logaddexp(0, rows @ w) - wanted * (rows @ w)) + 0.1 * np.sum(
                (w - usual) ** 2
            )

        assert weights == pytest.approx(minimize(loss, usual).x, abs=1e-3)


def test_all_fields_survive_saving_and_each_can_be_edited(tmp_path):
    asked, _ = tickets(50, 4)
    ticket_detector().save(tmp_path / "d")
    loaded = Detector.load(tmp_path / "d")
    assert loaded.predict(asked) == ticket_detector().predict(asked)
    edited = loaded.update(rename={"editor": "writing", "slow": "crash"}, retire=["camera"])
    fields = edited.summary()["fields"]
    assert {"writing", "editor", "camera"} & set(fields["component"]["classes"]) == {"writing"}
    assert (fields["tags"]["tags"], edited.classes) == (["crash", "ui"], loaded.classes)
    with pytest.raises(NoneofError, match="no class 'editor'"):
        loaded.update(rename={"editor": "writing"}, field="product")


def test_new_rows_may_lack_fields_and_a_forgotten_row_leaves_all():
    vectors, _ = tickets(30, 5)
    frame = pandas.DataFrame(
        {"id": [f"n{n}" for n in range(30)], "v": list(vectors), "tags": "new; ui"}
    )
    more = ticket_detector().update(frame, vector_column="v", tags_column="tags")
    assert [own["rows"] for own in more.summary()["fields"].values()] == [400, 400, 430]
    with pytest.raises(NothingNewError):
        more.update(frame, vector_column="v", tags_column="tags")
    less = more.update(forget=["7", *frame["id"]]).summary()["fields"]
    assert ([own["rows"] for own in less.values()], less["tags"]["tags"]) == (
        [399] * 3,
        sorted(TAGS),
    )


def test_an_input_is_encoded_once_for_all_its_fields(model, monkeypatch):
    encoded, usual = [], Extractor.extract
    monkeypatch.setattr(
        Extractor, "extract", lambda self, rows: encoded.extend(rows) or usual(self, rows)
    )
    labels = [
        {"a": own, "b": own[0] if n else None, "c": [own, "x"]} for n, own in enumerate(LABELS)
    ]
    Detector(model=model(), cache=False).fit(TEXTS, labels)
    assert len(encoded) == len(TEXTS)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("tags", ["a; b", "a", ""]),
        ("tags", ['"a, b"', "a", ""]),
        ("tags", ["a|b", "A ", ""]),
        ("tags", ["\"['a', 'b']\"", "['a']", "[]"]),
        ("tags,tags", ["a,b", ",a", ","]),
    ],
)
def test_tags_are_read_however_an_export_writes_them(header, cells, tmp_path):
    from noneof.inputs.sources import read_data
    from noneof.inputs.tables.columns import Columns

    rows = [
        f"{text},{cell}" for text, cell in zip(["my card", "the app", "hello"], cells, strict=True)
    ]
    (tmp_path / "t.csv").write_text("\n".join([f"text,{header}", *rows]))
    read = read_data(tmp_path / "t.csv", Columns.of({"tags_column": "tags"}, "expected"))
    assert [[tag.lower() for tag in dict(e.labels)["tags"]] for e in read] == [
        ["a", "b"],
        ["a"],
        [],
    ]


def test_the_commands_take_the_columns_and_write_one_for_each_field(noneof, model, tmp_path):
    rows = [
        {
            "text": text,
            "team": own,
            "desk": own[0],
            "tags": f"{own}; all",
            "from": f"{own}@x.example",
        }
        for text, own in zip(TEXTS, LABELS, strict=True)
    ]
    pandas.DataFrame(rows).to_csv(table := tmp_path / "t.csv", index=False)
    columns = "--label-column team --label-column desk --tags-column tags --context-column from"
    fitted = noneof("fit", table, "--out", tmp_path / "d", "--model", model(), *columns.split())
    assert "The field tags has 6 tags" in fitted.out
    noneof("predict", tmp_path / "d", table, "--out", tmp_path / "v.csv")
    with (tmp_path / "v.csv").open() as file:
        written = next(row for row in csv.DictReader(file) if row["status"] == "known")
    assert set(written["labels.tags"].split("; ")) == {"all", written["labels.team"]}
    assert float(written["risk.desk"]) < 1
    first = json.loads(
        noneof("predict", tmp_path / "d", table, "--format", "jsonl").out.splitlines()[0]
    )
    assert list(first["labels"]) == list(first["fields"]) == ["team", "desk", "tags"]
    assert "micro-F1" in noneof("evaluate", tmp_path / "d", "--known", table).out
    assert "labels.desk" in to_frame(Detector.load(tmp_path / "d").predict(TEXTS[:2]))


def test_a_label_column_of_lists_is_one_of_tags():
    vectors, labels = tickets(200, 6)
    detector = Detector().fit(vectors, [each["tags"] for each in labels])
    assert (detector.classes, detector.summary()["fields"]["label"]["tags"]) == ([], sorted(TAGS))
    assert (
        detector.update(vectors[:1], [["ui", "new"]]).summary()["fields"]["label"]["tags"][-1]
        == "new"
    )


@pytest.mark.parametrize("count", [300, thorough(4200)])
def test_context_names_the_class_and_has_no_say_in_what_is_unknown(count, tmp_path):
    rng = np.random.default_rng(0)
    vectors, depots = (
        rng.standard_normal((count + 90, 8)),
        rng.choice(["north", "south", "west"], count + 90),
    )
    context = [{"sender": f"{rng.integers(9)}@{depot}.example"} for depot in depots]
    Detector().fit(vectors[90:], depots[90:], context=context[90:], out=tmp_path / "d")
    detector = Detector.load(tmp_path / "d")
    verdicts = detector.predict(vectors[:90], context=context[:90])
    assert np.mean([v.closest for v in verdicts] == depots[:90]) > 0.95
    for other in (None, [{"sender": "new@else.example"}] * 90):
        strangers = detector.predict(vectors[:90], context=other)
        assert [v.p_value for v in strangers] == [v.p_value for v in verdicts]
        assert np.mean([v.confidence for v in strangers]) < 0.7


def test_one_text_can_have_a_class_for_each_sender_and_a_correction_mends_only_its_own():
    vectors, labels = tickets(200, 7)
    senders = [{"sender": each["product"]} for each in labels]
    detector = Detector().fit(vectors, [each["product"] for each in labels], context=senders)
    same, both = tickets(1, 8)[0].repeat(2, axis=0), [{"sender": "web"}, {"sender": "phone"}]
    detector = detector.update(same, ["web", "desktop"], context=both)
    detector = detector.update(same[:1], ["phone"], context=both[1:])
    assert detector.summary()["rows"] == 202
    assert [v.closest for v in detector.predict(same, context=both)] == ["web", "phone"]


@pytest.mark.parametrize("context", [{"sender": "kim"}, ["kim"], [{"a": {"b": 1}}], [{}, {}]])
def test_a_context_of_another_shape_is_refused(context):
    with pytest.raises(NoneofError, match="context"):
        ticket_detector().predict(tickets(1, 0)[0], context=context)
