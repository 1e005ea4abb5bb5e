"""The false-alarm rate holds through the public interface, whatever is done in whatever order."""

import itertools
import random

import numpy as np
import pandas
import pytest

from noneof import Detector
from tests.samples import thorough, write_pdf
from tests.tiny import LABELS, TEXTS

RATE = 0.1
CAP = 0.2
KNN = {"scorer": "knn"}
WORDS = sorted({word for text in TEXTS for word in text.lower().split() if word.isalpha()})


class World:
    """Four classes with words of their own. An author's texts share all their words but two."""

    def __init__(self, seed, copies=None):
        self.rng, self.authors, self.copies = random.Random(seed), 0, copies
        self.names = {number: f"class {number}" for number in range(4)}

    def rows(self, count):
        rows = []
        while len(rows) < count:
            label, self.authors = self.rng.choice(list(self.names)), self.authors + 1
            words = self.rng.sample(WORDS[label::4], 8)
            text = " ".join(words)
            texts = {
                None: [text],
                "tidied": [text, f"{text}?"],
                "numbered": [f"{text} {self.rng.randrange(10)}" for _ in range(3)],
                "grouped": [
                    " ".join([*words[:6], *self.rng.sample(WORDS[label::4], 2)]) for _ in "abc"
                ],
            }[self.copies]
            author = self.authors if self.copies == "grouped" else None
            rows += [(self.authors, each, self.names[label], author) for each in texts]
        return self.table(pandas.DataFrame(rows, columns=["id", "text", "label", "author"]))

    def unknown(self, count):
        texts = [" ".join(self.rng.sample(WORDS[:12], 4)) for _ in range(count)]
        return self.table(pandas.DataFrame({"text": texts, "label": "x"}))

    def fresh(self, count):
        """One text of each author."""
        step = {None: 1, "tidied": 2}.get(self.copies, 3)
        return self.rows(count * step)[::step]

    def mixed(self, count):
        return pandas.concat([self.fresh(count), self.unknown(count // 4)])

    def table(self, rows):
        return rows


class Mailroom(World):
    """The same texts as PDFs, and every fifth as a text file, which has no page image."""

    def __init__(self, seed, folder):
        super().__init__(seed)
        self.folder, self.files = folder, itertools.count()

    def table(self, rows):
        return rows.assign(path=list(map(self.file, rows.text))).drop(columns="text")

    def file(self, text):
        if (number := next(self.files)) % 5:
            return write_pdf(self.folder / f"{number}.pdf", [[text]], size=(420, 120))
        (path := self.folder / f"{number}.txt").write_text(text)
        return path


STEPS = [
    "update",
    "review",
    "calibrate",
    "reload",
    "adapt",
    "other",
    "cap",
    "rename",
    "merge",
    "retire",
    "forget",
]


def after_chain(detector, world, steps, folder, size=250):
    traffic = world.fresh(size)
    for step in steps:
        first, *_, last = world.names
        if step == "update":
            detector = detector.update(world.rows(size // 3))
        elif step == "review":
            traffic = world.fresh(size)
            flagged = [verdict.status == "unknown" for verdict in detector.predict(traffic)]
            detector = detector.update(traffic[flagged].assign(picked_by_monitor="yes"))
        elif step == "calibrate":
            detector = detector.calibrate(traffic)
        elif step == "adapt":
            detector = detector.adapt(world.mixed(size))
        elif step == "other":
            detector = detector.update(world.unknown(20), unknown_label="x")
        elif step == "cap":
            detector = detector.calibrate(world.mixed(size), max_error=CAP, unknown_label="x")
        elif step == "forget":
            detector = detector.update(forget=world.rng.sample(range(1, 100), 15))
        elif step == "retire":
            detector = detector.update(retire=[world.names.pop(last)])
        elif step in ("rename", "merge"):
            old, world.names[first] = (
                world.names[first],
                world.names[last] if step == "merge" else "new",
            )
            detector = detector.update(rename={old: world.names[first]})
            traffic = traffic.replace({"label": {old: world.names[first]}})
        else:
            detector.save(folder)
            detector = Detector.load(folder)
    return detector


def unfitted(model, views=KNN, **settings):
    text = {"ignore": ["punctuation"]}
    return Detector(model=model(), false_alarm=RATE, text=text, **views, **settings)


def false_alarms(detector, rows):
    return np.mean([verdict.status == "unknown" for verdict in detector.predict(rows)])


def misfiled(detector, rows):
    pairs = zip(detector.predict(rows), rows.label, strict=True)
    return [verdict.label != label for verdict, label in pairs if not verdict.review]


@pytest.mark.parametrize(
    "copies", [thorough(None), thorough("tidied"), thorough("numbered"), "grouped"]
)
def test_random_chains_keep_the_rate_and_the_cap(model, tmp_path, copies):
    rates, errors = [], []
    for seed in range(6):
        world = World(f"{seed} {copies}", copies)
        views = {} if seed > 3 else KNN
        detector = unfitted(model, views, seed=seed, guarantee=0.5 if seed % 2 else None)
        detector.fit(world.rows(450), group_column="author")
        detector = after_chain(detector, world, world.rng.sample(STEPS, 5), tmp_path / "d")
        rates.append(false_alarms(detector, world.fresh(600)))
        errors += misfiled(detector, world.mixed(300)) if detector.summary()["max_error"] else []
    assert max(rates) < 2 * RATE
    assert np.mean(rates) == pytest.approx(RATE, abs=0.03)
    assert len(errors) > 50
    assert np.mean(errors) <= CAP


@pytest.mark.thorough
def test_a_chain_keeps_the_rate_for_documents_with_and_without_images(model, tmp_path):
    world = Mailroom(0, tmp_path)
    documents = {"vision_model": model("vit"), "image_size": 32, "ocr": "none", "tidy": False}
    detector = Detector(model=model(), false_alarm=RATE, documents=documents).fit(world.rows(120))
    steps = ["other", "adapt", "rename", "review", "reload", "forget", "retire"]
    detector = after_chain(detector, world, steps, tmp_path / "d", size=60)
    assert false_alarms(detector, world.fresh(200)) == pytest.approx(RATE, abs=0.07)
    world.files = itertools.count(5000, 5)
    assert false_alarms(detector, world.fresh(300)) == pytest.approx(RATE, abs=0.07)


def test_calibrating_on_the_traffic_that_was_reviewed_keeps_its_strangest_rows(model, caplog):
    world = World(0)
    detector, traffic = unfitted(model).fit(world.rows(300)), world.fresh(1500)
    flagged = [verdict.p_value <= 0.2 for verdict in detector.predict(traffic)]
    detector = detector.update(traffic[flagged].assign(picked_by_monitor="yes")).calibrate(traffic)
    assert detector.summary()["calibration_rows"] == 1500
    assert "strangest calibration rows were learned earlier" in caplog.text
    assert false_alarms(detector, world.fresh(3000)) == pytest.approx(RATE, abs=0.02)


@pytest.mark.parametrize("through", ["fit", "calibrate"])
def test_a_users_own_calibration_set_stays_theirs(model, tmp_path, through):
    world = World(0)
    rows, own = world.rows(150), world.rows(70)
    if through == "fit":
        detector = unfitted(model).fit(rows, calibration=own)
    else:
        detector = unfitted(model).fit(rows).calibrate(own)
    detector.save(tmp_path / "d")
    assert Detector.load(tmp_path / "d").update(world.rows(200)).summary()["calibration_rows"] == 70


def test_one_more_row_changes_almost_nothing(model):
    world = World(0)
    rows = world.rows(600)
    rows = rows[(rows.label == "class 0") | (rows.index % 6 == 0)]  # Classes of unequal size.
    detector, asked = Detector(model=model()).fit(rows), world.fresh(1000)
    before, after = (each.predict(asked) for each in (detector, detector.update(world.rows(1))))
    for field in ("closest", "status"):
        changed = [
            getattr(a, field) != getattr(b, field) for a, b in zip(before, after, strict=True)
        ]
        assert np.mean(changed) <= 0.015


def test_fit_says_which_families_it_found_and_can_be_told_not_to_look(model, noneof, tmp_path):
    rows = World(0, "numbered").rows(90).drop(columns="author")
    rows.to_csv(tmp_path / "t.csv", index=False)
    fit = "fit", tmp_path / "t.csv", "--model", model(), "--out", tmp_path / "d"
    assert "families of near copies" in noneof(*fit).out
    assert "families" not in noneof(*fit, "--set", "families=false").out.replace(str(tmp_path), "")


def test_the_columns_of_fit_are_remembered(model, tmp_path, caplog):
    table = pandas.DataFrame({"Subject": TEXTS, "Body": TEXTS[::-1], "Queue": LABELS})
    Detector(model=model()).fit(
        table, text_column="Subject", label_column="Queue", out=tmp_path / "d"
    )
    detector = Detector.load(tmp_path / "d")
    table.to_csv(tmp_path / "t.csv", index=False)
    scores = [verdict.score for verdict in detector.predict(TEXTS)]
    assert [verdict.score for verdict in detector.predict(tmp_path / "t.csv")] == scores
    assert detector.evaluate(table)["accuracy"] is not None
    assert [v.score for v in detector.predict(table, text_column="Body")] == pytest.approx(
        scores[::-1], abs=1e-3
    )
    assert "which `fit` read" not in caplog.text
    detector.predict(table.drop(columns="Subject"))
    assert "no column 'Subject', which `fit` read; reading 'Body'" in caplog.text
