"""Whatever the input, our parsers give a result or a NoneofError, and scorers and saves hold up.

`pytest tests/release/test_fuzz.py --hypothesis-profile long` makes a longer run.
"""

import gzip
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from noneof import Detector, NoneofError
from noneof.cli.options import settings_from
from noneof.detector.config import settings as models
from noneof.inputs.tables.columns import Columns
from noneof.inputs.tables.files import read_table
from noneof.scorers import registry
from noneof.study.design import cells_of, read_study
from tests.samples import same_verdicts
from tests.tiny import TEXTS

MARKS = [
    *',;\t|"\n\r{}[]:\0\\',
    "text",
    "label",
    "path",
    "words",
    "boxes",
    "sep=",
    "null",
    "1",
    "\ufeff",
]
soup = st.lists(st.sampled_from(MARKS) | st.text(max_size=3), max_size=30).map("".join)
leaves = st.none() | st.booleans() | st.integers(-2, 2000) | st.floats() | soup


def trees(keys, leaves):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=10,
    )


rows = trees(st.sampled_from(["text", "label", "image", "words", "boxes", "id", ""]), leaves)
KEYS = sorted(
    {key for m in vars(models).values() for key in getattr(m, "model_fields", ())} | {"preset"}
)
NAMES = [*registry.SCORERS, *models.Passes.OPTIONS, *models.Pooling.OPTIONS]
values = trees(st.sampled_from(KEYS), leaves | st.sampled_from(NAMES))


@given(
    soup | rows.map(json.dumps),
    st.sampled_from(["utf-8", "utf-16", "utf-16-be", "cp1252"]),
    st.sampled_from([".csv", ".json", ".jsonl", ".txt", ".csv.gz"]),
    st.binary(max_size=2),
)
def test_tables(tmp_path_factory, text, encoding, suffix, tail):
    content = text.encode(encoding, "replace") + tail
    path = tmp_path_factory.getbasetemp() / f"fuzz{suffix}"
    path.write_bytes(gzip.compress(content) if suffix.endswith(".gz") else content)
    try:
        examples = list(read_table(path, Columns()))
    except NoneofError as error:
        # The reader wraps other libraries' errors. One of ours must not hide among them.
        if not isinstance(error.__cause__, EOFError | gzip.BadGzipFile | None):
            raise
    else:
        assert all(example.error or example.text or example.path for example in examples)


@given(
    st.lists(st.tuples(st.lists(st.sampled_from(KEYS), min_size=1, max_size=3), values), max_size=3)
)
def test_settings(pairs):
    with suppress(NoneofError):
        assignments = [f"{'.'.join(keys)}={json.dumps(value)}" for keys, value in pairs]
        assert "views" in Detector(**settings_from({}, assignments)).to_toml()
    with suppress(NoneofError):
        assert "views" in Detector(**{keys[0]: value for keys, value in pairs}).to_toml()


@given(
    st.sampled_from(["methods.m", "methods.m.grid", "settings", "passes", "profiles", "include"]),
    st.sampled_from(KEYS),
    values,
)
def test_study_files(tmp_path_factory, table, key, value):
    path = tmp_path_factory.getbasetemp() / "fuzz.toml"
    start = 'data.d.train = "d"\ntasks.t = { known = "d", held_out = ["x"] }\nmethods.n = {}\n'
    path.write_text(f"{start}{table}.{key} = {json.dumps(value, separators=(',', '='))}")
    with suppress(NoneofError):
        assert cells_of(read_study(path, key if table == "profiles" else None))


@pytest.mark.parametrize(
    "name",
    [
        n
        for n, kind in registry.SCORERS.items()
        if kind.reads == "vectors" and "head" not in kind.takes
    ],
)
@given(
    arrays(float, (14, 4), elements=st.integers(-30, 30).map(lambda n: n / 7)), st.integers(2, 4)
)
def test_a_score_is_finite_and_the_same_alone_and_after_saving(name, numbers, class_count):
    def logits(rows):
        return {"logits": rows[:, :class_count]} if "logits" in scorer.takes else {}

    scorer, restored, (train, new) = (
        registry.create(name),
        registry.create(name),
        np.split(numbers, [11]),
    )
    scorer.fit(train, np.arange(11) % class_count, **logits(train))
    registry.restore(restored, registry.learned(scorer))
    together = scorer.score_samples(new, **logits(new))
    assert np.isfinite(together).all()
    assert np.array_equal(restored.score_samples(new, **logits(new)), together)
    if name in ("knn", "mahalanobis", "relative-mahalanobis"):  # The others may step at a tie.
        assert scorer.score_samples(new[:1]) == pytest.approx(together[:1], rel=1e-4, abs=1e-4)


@settings(max_examples=6)
@given(
    st.lists(st.text(min_size=1).filter(str.isalnum) | st.integers(-9, 9), min_size=1, max_size=4),
    st.sampled_from(["knn", "class-knn", "mahalanobis", "irw"]),
    st.sampled_from([None, 0.8]),
    st.lists(soup, min_size=1, max_size=5),
)
def test_saving_and_loading_change_no_verdict(
    model, tmp_path_factory, names, scorer, guarantee, texts
):
    detector = Detector(model=model(), scorer=scorer, guarantee=guarantee)
    detector.fit(TEXTS, [names[n % len(names)] for n in range(len(TEXTS))])
    detector.save(folder := tmp_path_factory.mktemp("saved") / "d")
    loaded = Detector.load(folder)
    assert loaded.summary() == detector.summary()
    same_verdicts(loaded.predict(texts), detector.predict(texts))
