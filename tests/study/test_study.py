import csv
import functools
import json
import tomllib
from pathlib import Path

import pytest

from noneof import Detector
from noneof.detector.encoding.torch.network import Network
from noneof.scorers import metrics
from noneof.study import data, runner
from noneof.study.design import SHIPPED, cells_of, read_study
from tests import samples
from tests.tiny import LABELS, TEXTS

OTHERS = [f"{n} plus {n + 7} is {2 * n + 7} ; and so on , and so on , and so on" for n in range(30)]
CONFIG = """
title = "R&D_1"
seeds = [0, 1]
measures = ["auroc", "margin", "unknown_variance"]
passes = {{ fold = false, trials = 3, count = 2, rates = [0.25, 0.5, 0.75] }}
settings = {{ model = "{model}", scorer = "knn" }}
[data]
shop = {{ train = "train.jsonl", test = "test.jsonl" }}
sums = {{ train = "sums.jsonl", test = "sums.jsonl" }}
[tasks]
sums = {{ known = "shop", unknown = ["sums"] }}
matched = {{ known = "shop", unknown = ["sums"], length_matched = true }}
repair = {{ known = "shop", held_out = ["repair"] }}
[methods]
last = {{ pooling = "last-k", grid = {{ passes = ["plain", "ahm"], "pooling.k" = [1, 2] }} }}
"""


@pytest.fixture
def config(model, tmp_path, monkeypatch):
    monkeypatch.setenv("NONEOF_CACHE", str(tmp_path / "cache"))
    # Each cell's `evaluate` also draws bootstrap intervals, which a study does not report.
    monkeypatch.setattr(metrics, "interval", functools.partial(metrics.interval, draws=5))
    rows = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
    for name, part in {
        "train": rows[::2],
        "test": rows[1::2],
        "sums": [{"text": t} for t in OTHERS],
    }.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, part)))
    (tmp_path / "study.toml").write_text(CONFIG.format(model=model()))
    return tmp_path / "study.toml"


def test_a_study_resumes_and_its_cells_equal_fit_and_evaluate(
    noneof, model, config, tmp_path, monkeypatch
):
    whole = noneof("study", config, "--out", tmp_path / "whole")
    assert "24 cells to run" in whole.err
    assert r"R\&D\_1" in (tmp_path / "whole" / "table.tex").read_text()
    assert (tmp_path / "whole" / "auroc.png").stat().st_size > 5000
    with (tmp_path / "whole" / "results.csv").open() as file:
        values = {tuple(row[:4]): row[4] for row in csv.reader(file)}
    passes = {"name": "ahm", "fold": False, "trials": 3, "count": 2, "rates": [0.25, 0.5, 0.75]}
    detector = Detector(
        model=model(),
        scorer="knn",
        pooling={"name": "last-k", "k": 2},
        passes=passes,
        seed=1,
        families=False,
        cache=False,
    )
    direct = detector.fit(TEXTS[::2], LABELS[::2]).evaluate(
        TEXTS[1::2], LABELS[1::2], unknown=OTHERS
    )
    for measure in ("auroc", "accuracy", "false_alarms"):
        assert float(values["sums", "last, ahm, k 2", "1", measure]) == pytest.approx(
            direct[measure]
        )
    assert float(values["sums", "length alone", "0", "auroc"]) == 1
    assert float(values["matched", "length alone", "0", "auroc"]) == pytest.approx(0.5, abs=0.15)
    variances = [
        float(values["sums", f"last, {p}, k 1", "0", "unknown_variance"]) for p in ("plain", "ahm")
    ]
    assert variances[0] == 0 < variances[1]

    monkeypatch.setenv("NONEOF_CACHE", str(tmp_path / "another cache"))
    calls, usual = [], runner.Runner._measure

    def measure(*arguments):
        calls.append(1)
        if len(calls) == 11:
            raise KeyboardInterrupt
        return usual(*arguments)

    monkeypatch.setattr(runner.Runner, "_measure", measure)
    monkeypatch.setattr(runner, "write_figures", lambda *_: None)
    assert noneof("study", config, "--out", tmp_path / "broken").code != 0
    resumed = noneof("study", config, "--out", tmp_path / "broken")
    assert "14 cells to run" in resumed.err
    assert resumed.out == whole.out


def test_methods_get_the_same_split_unless_families_are_asked_for(config):
    def with_families():
        return {cell.config.families for cell in cells_of(read_study(config, None))}

    assert with_families() == {False}
    config.write_text(config.read_text().replace("settings = {", "settings = { families = true,"))
    assert with_families() == {True}


def test_each_distinct_pass_is_encoded_once(noneof, config, tmp_path, monkeypatch):
    seen, usual = [], Network.run

    def run(self, batch, gates, *rest):
        for ids, length in zip(batch["input_ids"], batch["lengths"], strict=True):
            seen.append((ids[:length].tobytes(), None if gates is None else gates.tobytes()))
        return usual(self, batch, gates, *rest)

    monkeypatch.setattr(Network, "run", run)
    monkeypatch.setattr(runner, "write_figures", lambda *_: None)
    on_torch = config.read_text().replace('scorer = "knn"', 'scorer = "knn", runtime = "pytorch"')
    config.write_text('run = ["sums", "repair"]' + on_torch)
    assert noneof("study", config, "--out", tmp_path / "out").code == 0
    assert len(seen) == len(set(seen)) > 500


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds =", "seed =", "Did you mean `seeds`"),
        ('pooling = "last-k"', 'polling = "last-k"', "no setting `polling`"),
        ('"test.jsonl"', '"tset.jsonl"', "tset.jsonl does not exist"),
        ('["repair"]', '["repairs"]', "holds out 'repairs'"),
        ('known = "shop", held', 'known = "store", held', "no data 'store'"),
        ("trials = 3", "trails = 3", "no option 'trails'"),
    ],
)
def test_a_fault_is_named_before_any_work(noneof, config, tmp_path, old, new, message):
    config.write_text(config.read_text().replace(old, new))
    run = noneof("study", config, "--out", tmp_path / "out")
    assert (run.code, message in run.err, (tmp_path / "out").exists()) == (2, True, False)


def test_data_by_name_through_the_datasets_library(config, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    table = datasets.Dataset.from_dict({"sentence": TEXTS, "label": LABELS}).class_encode_column(
        "label"
    )
    table.to_parquet(tmp_path / "hub" / "train.parquet")
    source = f'dataset = "{tmp_path / "hub"}"'
    config.write_text(
        config.read_text().replace('train = "train.jsonl", test = "test.jsonl"', source)
    )
    corpus = data.load_corpora(read_study(config, None))["shop"]
    assert len(corpus.test) == 24
    assert {(row.text, row.label) for row in corpus.train + corpus.test} == set(
        zip(TEXTS, LABELS, strict=True)
    )


def test_the_shares_of_the_modalities(noneof, model, tmp_path):
    for number, (text, label) in enumerate(zip(TEXTS[:72:2], LABELS[:72:2], strict=True)):
        samples.write_pdf(tmp_path / "pdfs" / label / f"{number}.pdf", [[text] * 3])
    (tmp_path / "c.toml").write_text(f"""
        measures = ["words_share", "boxes_share", "pixels_share"]
        data.pdfs.train = "pdfs"
        tasks.out = {{ known = "pdfs", held_out = ["repair"] }}
        settings.documents.ocr = "none"
        methods.LiLT.model = "{model("lilt")}"
    """)
    row = noneof("study", tmp_path / "c.toml", "--out", tmp_path / "out").out.splitlines()[4]
    words, boxes, pixels = map(float, row.split("|")[2:5])
    assert (words + boxes, pixels) == (pytest.approx(100, abs=0.2), 0)  # LiLT sees no image.


@pytest.fixture(scope="module")
def all_data(tmp_path_factory):
    """The public data, with empty stand-ins in the layout of the papers' document sets."""
    root = tmp_path_factory.mktemp("data")
    for folder in samples.DATA.iterdir():
        (root / folder.name).symlink_to(folder)
    for number, folder in enumerate(
        ["Tobacco3482/ADVE", "Tobacco3482/Memo", "FinanceDocs/Resumes", "FinanceDocs/SEC"] * 5
    ):
        (root / folder).mkdir(parents=True, exist_ok=True)
        samples.noise_image(number).save(root / folder / f"{number}.png")
    return root


@pytest.fixture(scope="module")
def read_once():
    """Each set is read whole, once for all configs. They then draw from a few rows of each class."""
    corpora, usual = {}, data._load

    def few(rows):
        return list({(row.label, n % 3): row for n, row in enumerate(rows)}.values())

    def load(name, source, root):
        key = source.model_dump_json(exclude={"rows", "settings"}), root
        if key not in corpora:
            whole = usual(name, source, root)
            corpora[key] = data.Corpus(few(whole.train), few(whole.test))
        return corpora[key]

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(data, "_load", load)
        yield


@samples.needs_data
@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.toml")), ids=lambda path: path.stem)
def test_shipped_configs_pass_a_dry_run(noneof, all_data, read_once, tmp_path, path):
    base = tomllib.loads(path.read_text()).get("include", "")
    extra = (
        "cpu-layoutlmv3"
        if "documents" in base
        else "cpu-bert"
        if "sabah" in base
        else "cpu-roberta"
    )
    for profile in ([], ["--profile", "cpu"], *[["--profile", extra]] * bool(base)):
        run = noneof(
            "study", path.stem, "--out", tmp_path / "out", "--data", all_data, "--dry-run", *profile
        )
        assert (run.code, "cells to run" in run.out) == (0, True), run.err
    assert not (tmp_path / "out").exists()


def test_a_shipped_study_is_found_by_name_and_as_a_base(noneof, tmp_path):
    by_name = read_study(Path("sabah-depth"), "cpu")
    assert by_name.root == "."
    (tmp_path / "mine.toml").write_text('include = "sabah-depth"\ndata.sst2.train = "own.csv"')
    mine = read_study(tmp_path / "mine.toml", "cpu")
    assert (mine.methods, mine.data["sst2"].train) == (by_name.methods, "own.csv")
    assert "'sabah-weights'" in noneof("study", "sabah", "--out", tmp_path / "out").err
