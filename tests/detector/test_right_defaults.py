"""Under default settings a detector changes no word, drops no title, and mixes up no rows or classes."""

import csv
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas
import pytest

from benchmarks.suites import DATA, rows
from noneof import Detector, NoneofError, to_frame
from noneof.inputs.documents import reader
from noneof.inputs.sources import read_data
from noneof.inputs.tables.columns import Columns
from tests.release.make_detectors import SAVED
from tests.samples import blobs, needs_data, scan
from tests.tiny import LABELS, TEXTS

ROWS = list(zip(TEXTS, LABELS, strict=True))


def read(path, **named):
    return [(each.text, each.label) for each in read_data(path, Columns(**named))]


def test_words_that_the_model_lacks_stay_as_they_are():
    texts = [f"My {word} is the trouble" for word in ("wifi", "toner", "login", "outage", "footer")]
    detector = Detector().fit(TEXTS, LABELS)
    assert [each.read_text for each in detector.explain(texts)] == texts


def test_one_wrong_answer_does_not_make_its_near_copies_safe():
    train, classes, known, _ = blobs()
    detector = Detector().fit(train, classes).update(known[:1], [3])
    itself, near = detector.predict(np.vstack([known[0], known[0] + 0.05]))
    assert (classes[0], itself.label, itself.risk) == (0, 3, 0)
    assert near.risk >= 0.5


def test_a_title_is_read_with_its_body(tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "Title,Body,label\nCard is lost,It fell out somewhere,a\nNo parcel came,I waited all day,b\n"
    )
    assert read(table)[0] == ("Card is lost\n\nIt fell out somewhere", "a")
    assert read(table, text="Body")[0] == ("It fell out somewhere", "a")


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_a_label_that_is_an_object_is_read_by_its_name(suffix, tmp_path):
    issues = [{"body": "It is late", "labels": [{"id": 1, "name": "delivery", "description": "x"}]}]
    file, frame = tmp_path / f"issues{suffix}", pandas.DataFrame(issues)
    frame.to_csv(file, index=False) if suffix == ".csv" else file.write_text(json.dumps(issues))
    assert read(file) == [("It is late", "delivery")]


def test_an_object_without_a_name_is_refused_and_can_be_reached_into(tmp_path):
    (file := tmp_path / "t.json").write_text('[{"text": "It is late", "label": {"queue": "post"}}]')
    with pytest.raises(NoneofError, match=r"--label-column label\.KEY"):
        read(file)
    assert read(file, label="label.queue") == [("It is late", "post")]


@needs_data
@pytest.mark.parametrize("name", ["75-issues.json", "75-incidents.json"])
def test_the_exports_of_github_and_servicenow(name):
    found = read(DATA / "reported-3" / name)
    assert {label for _, label in found} == {"billing", "login"}
    assert found[0][0].startswith("I was billed twice in March")


def test_another_spelling_starts_no_class():
    train, classes, known, _ = blobs()
    names = np.array(["card_arrival", "top-up", "pin", "Card Arrival"])
    detector = Detector().fit(train[:200], names[classes[:200]])
    assert detector.classes == ["card_arrival", "pin", "top-up"]
    assert detector.update(known[:2], ["Top Up", "CARD-ARRIVAL"]).classes == detector.classes


def test_verdicts_go_to_the_rows_of_a_sorted_frame(detector):
    frame = pandas.DataFrame({"text": TEXTS, "truth": LABELS}).sort_values("text")
    for inputs in (frame["text"], frame[["text"]]):
        routed = frame.assign(queue=to_frame(detector.predict(inputs))["closest"])
        assert (routed["queue"] == routed["truth"]).mean() > 0.95


@needs_data
@pytest.mark.parametrize(
    ("language", "encoding"),
    {"de": "cp1252", "it": "cp1252", "tr": "cp1254", "ar": "cp1256", "zh": "gbk"}.items(),
)
def test_small_exports_in_windows_code_pages(language, encoding, tmp_path):
    texts = [row.text for row in rows(f"xsid/{language}")]
    texts = [text for text in texts if text.encode(encoding, "replace").decode(encoding) == text]
    for start in range(0, 300, 30):
        with (tmp_path / "t.csv").open("w", encoding=encoding, newline="") as file:
            own = [(text, "a") for text in texts[start : start + 30]]
            csv.writer(file).writerows([("text", "label"), *own])
        assert read(tmp_path / "t.csv") == own


def test_folders_inside_a_class_are_classes_but_years_are_not(model, tmp_path):
    places = {"payment": "Finance/Invoices", "refund": "Finance/Statements"}
    for number, (text, label) in enumerate(ROWS):
        folder = tmp_path / places.get(label, label) / ["2025", "2026-01"][number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(text)
    others = {"account", "delivery", "repair"}
    assert set(Detector(model=model()).fit(tmp_path).classes) == others | set(places.values())
    assert set(Detector(model=model(), nested=False).fit(tmp_path).classes) == others | {"Finance"}


def test_a_short_fine_tuning_names_the_class_as_well_as_none(model):
    tuned = Detector(model=model(), finetune=True, training={"epochs": 1}).fit(TEXTS, LABELS)
    assert tuned.evaluate([f"{text} now" for text in TEXTS], LABELS)["accuracy"] > 0.8


def test_a_classifier_is_not_calibrated_on_rows_that_it_may_have_learned(model, tmp_path):
    import torch
    import transformers

    names, folder = sorted(set(LABELS)), model("bert", tuple(sorted(set(LABELS))))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(40):
        network(**batch, labels=torch.tensor(list(map(names.index, LABELS)))).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    for labels in (LABELS, None):
        with pytest.raises(NoneofError, match=r"may have been trained on them.*--calibration"):
            Detector(model=tmp_path).fit(TEXTS, labels)
    Detector(model=tmp_path).fit(TEXTS, calibration=[f"{text} now" for text in TEXTS])


def test_a_signal_to_the_whole_group_spoils_no_file(own_readers, tmp_path):
    scan().save(file := tmp_path / "scan.png")
    documents = Detector.load(SAVED / "format-3/documents", cache=False)
    documents.predict([file])
    workers = documents._state.extractor.loader._reader._workers
    assert isinstance(workers[0], reader._Worker)
    with ThreadPoolExecutor(1) as pool:
        judging = pool.submit(documents.predict, [file])
        while not judging.done():
            for process in filter(None, (worker._process for worker in workers)):
                os.kill(process.pid, signal.SIGTERM)
    assert judging.result()[0].text_source == "ocr"


@pytest.mark.parametrize("is_a_style", [True, False])
def test_adapt_declines_known_inputs_in_a_new_style_and_takes_a_new_class(is_a_style, caplog):
    rng = np.random.default_rng(0)
    centres, y = rng.standard_normal((24, 64)), np.repeat(np.arange(20), 40)

    def around(classes):
        return centres[classes] + 0.8 * rng.standard_normal((len(classes), 64))

    wrapping, detector = 0.6 * rng.standard_normal(64), Detector().fit(around(y), y)
    strange = around(y[::4]) + wrapping if is_a_style else around(20 + np.arange(200) % 4)
    adapted = detector.adapt(np.vstack([around(y), strange]))
    assert ("new style" in caplog.text, adapted.summary()["adapted"] is None) == (is_a_style,) * 2
