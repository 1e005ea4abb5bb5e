"""Tables as people save them give the same rows as a clean one."""

import csv
import gzip
import io
import json
import subprocess
import sys

import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from noneof import NoneofError
from noneof.inputs.sources import read_data
from noneof.inputs.tables import files
from noneof.inputs.tables.columns import Columns
from noneof.support.batches import batched

ROWS = [
    ("Où est mon colis, s’il vous plaît ?", "NA"),
    ('He said "no";\nthen left', "None"),
    ("a\ttab | a bar", "007"),
    ("12", "1"),
]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def delimited(separator=",", header=("text", "label"), rows=ROWS, ending="\r\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=ending).writerows([header, *rows])
    return file.getvalue()


def read(folder, name, content, **columns):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_data(folder / name, Columns(**{"labels": "expected"} | columns)))


def pairs(examples):
    return [(example.text, example.label) for example in examples]


SAVED = {
    "clean.csv": delimited(),
    "semicolons.csv": delimited(";"),
    "bars.csv": delimited("|"),
    "tabs.TSV": delimited("\t"),
    "mac.csv": delimited(ending="\r").replace("\n", "\r"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "unicode.txt": delimited("\t").encode("utf-16"),
    "no-bom.csv": delimited().encode("utf-16-le"),
    "windows.csv": delimited(";").encode("cp1252"),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "shouting.csv": delimited(header=(" MESSAGE ", "Category")),
    "titled.csv": "Messages, March\r\nExported;today\r\n\r\n" + delimited(";"),
    "pasted.csv": delimited().replace("mon colis", "mon\xa0colis\x00"),
    "stated.csv": "sep=;\r\n" + delimited(";"),
    "gaps.csv": delimited(rows=[("", ""), *ROWS[:2], (), (" ", ""), *ROWS[2:], ("", "")]),
    "ragged.csv": delimited(header=("text", "label", ""), rows=[(*row, "", "") for row in ROWS]),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)).replace('"1"', "1"),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "packed.jsonl.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "frame.parquet": pd.DataFrame(RECORDS, index=[5, 9, 2, 0]).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms(tmp_path, name):
    examples = read(tmp_path, name, SAVED[name])
    assert pairs(examples) == ROWS
    assert [example.id for example in examples] == ["1", "2", "3", "4"]


def test_a_workbook_with_a_cover_sheet_a_title_and_formatted_numbers(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [["Messages"], [], ["Text", "Label"], *ROWS[:2], [], (ROWS[2][0], 7), (12, 1.0)]:
        sheet.append(row)
    sheet["B7"].number_format = "000"
    book.save(file := io.BytesIO())
    assert pairs(read(tmp_path, "book.xlsx", file.getvalue())) == ROWS


cell = (
    st.text(st.sampled_from("ab é,;|\t\"\n'"), min_size=1, max_size=12).map(str.strip).filter(bool)
)


@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_separator(tmp_path_factory, rows, separator):
    assert (
        pairs(read(tmp_path_factory.getbasetemp(), "any.csv", delimited(separator, rows=rows)))
        == rows
    )


def test_a_very_long_cell_and_a_late_windows_letter(tmp_path):
    rows = [("word " * 100_000 + "end", "a"), ("café", "b")]
    assert pairs(read(tmp_path, "long.csv", delimited(rows=rows).encode("cp1252"))) == rows


def test_a_stray_quote_swallows_no_rows(tmp_path):
    examples = read(tmp_path, "t.tsv", 'text\tlabel\n"Hi" he said\ta\n"unclosed\tb\nlast\tc\n')
    assert pairs(examples) == [('"Hi" he said', "a"), ('"unclosed', "b"), ("last", "c")]


@pytest.mark.parametrize("name", ["one.csv", "one.txt"])
@pytest.mark.parametrize("header", ["", "text\n"])
def test_one_column_may_hold_separators(tmp_path, name, header):
    texts = ["hello, is anyone there", "no comma here", "one; two, three"]
    assert [e.text for e in read(tmp_path, name, header + "\n".join(texts))] == texts


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("t.csv", "text,label\n ,a\nfine,b", "empty"),
        ("t.csv", 'text\n""\nfine', "empty"),
        ("t.csv", "text,label\none, two,a\nfine,b", "3 cells"),
        ("t.jsonl", '{"text": "cut\n{"text": "fine"}', "not valid JSON"),
        ("t.jsonl", '{"text": ["a"]}\n{"text": "fine"}', "is a list"),
        ("t.jsonl", '{"text": null}\n{"Text": "fine"}', "empty"),
    ],
)
def test_a_bad_row_says_why_and_the_rest_go_on(tmp_path, name, content, reason):
    bad, good = read(tmp_path, name, content)
    assert reason in bad.error
    assert (good.text, good.id, good.error) == ("fine", "2", None)


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        ("t.csv", "a,b\n1,2", {}, "'a', 'b'. Name one with --text-column"),
        ("t.csv", "body,message,label\n1,2,3", {}, "'body', 'message' could each hold the text"),
        ("t.csv", "text,desk\n1,2", {}, "--label-column, or pass --no-labels"),
        ("t.csv", "text,label\n1,2", {"group": "who"}, "no column 'who'"),
        ("t.json", '[{"text": "a"},\n{"text"', {}, "not valid JSON"),
        ("t.csv.gz", gzip.compress(delimited().encode(), mtime=0)[:-20], {}, "cut short"),
        ("t.xlsx", "text,label", {}, "damaged"),
        ("t.numbers", "", {}, "Save it as .xlsx"),
        ("t.csv", b"PK\x03\x04", {}, "not a text file"),
    ],
)
def test_an_unusable_table_is_named_with_its_fix(tmp_path, name, content, columns, message):
    with pytest.raises(NoneofError, match=message) as error:
        read(tmp_path, name, content, **columns)
    assert name in str(error.value)


def test_named_columns(tmp_path):
    names = {"text": "nachricht", "label": "Art", "id": "Nr", "group": "Kunde"}
    (example,) = read(
        tmp_path, "t.csv", "Export\nNr;Kunde;Nachricht;Art\n07;K1;Hallo;Gruß", **names
    )
    assert (example.id, example.group, example.text, example.label) == ("07", "K1", "Hallo", "Gruß")


@pytest.mark.parametrize(
    ("boxes", "outcome"),
    [
        ([[-3, 10, 1004, 20.4]], ((0, 10, 1000, 20),)),
        ([[0, 0, 2550, 3300]], "off the page"),
        ([[50, 10, 20, 30]], "inside out"),
        ([[1, 2, 3]], "not four numbers"),
        ([], "1 words have 0 boxes"),
        (None, "not a list"),
    ],
)
def test_supplied_boxes_are_clamped_or_named(tmp_path, boxes, outcome):
    (example,) = read(
        tmp_path, "t.jsonl", json.dumps({"image": "a.png", "words": ["hi"], "boxes": boxes})
    )
    assert example.path == tmp_path / "a.png"
    assert outcome in example.error if isinstance(outcome, str) else example.boxes == outcome


def test_class_folders_with_strays_a_wrapper_and_a_nested_copy(tmp_path):
    names = ["Memo/a.jpg", "Memo/2019/b.JPG", "Note/c.jpg", "Copy/Memo/a.jpg", "Copy/Note/c.jpg"]
    for name in [*names, "Memo/Thumbs.db", ".DS_Store", "__MACOSX/Memo/._a.jpg"]:
        (file := tmp_path / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    found = sorted((example.label, example.path.name) for example in read_data(tmp_path, Columns()))
    assert found == [("Memo", "a.jpg")] * 2 + [("Memo", "b.JPG")] + [("Note", "c.jpg")] * 2


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Где моя карта? Я жду уже неделю"),
        ("shift_jis", "カードが届きません。返金をお願いします"),
        ("cp1250", "Gdzie jest moja przesyłka? Zapłaciłem już, proszę o zwrot środków"),
        ("cp1252", "não recebi a cobrança de £5"),
        ("utf-8", "£5"),
    ],
)
def test_a_regional_export_is_read_in_its_own_code_page(tmp_path, encoding, text):
    rows = [("where is my card", "a")] * 300 + [(text, "b")]
    assert pairs(read(tmp_path, "t.csv", delimited(rows=rows).encode(encoding))) == rows


def test_a_named_encoding_overrules_the_guess(noneof, saved, tmp_path):
    (tmp_path / "t.txt").write_bytes("где карта".encode("koi8_r"))
    assert "give --encoding" in noneof("predict", saved, tmp_path / "t.txt").err
    assert "где карта" in noneof("predict", saved, tmp_path / "t.txt", "--encoding", "koi8-r").out
    assert "no encoding 'koi9'" in noneof("predict", saved, "-", "--encoding", "koi9").err


def test_parquet_with_nanoseconds_needs_no_pandas(tmp_path):
    table = pyarrow.table({"text": ["hello"], "sent": pyarrow.array([1], pyarrow.timestamp("ns"))})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    script = (
        "import sys; sys.modules['pandas'] = None; from pathlib import Path;"
        "from noneof.inputs.sources import Columns, read_data;"
        "print(next(read_data(Path('t.parquet'), Columns())).text)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"hello\n"


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.txt"])
def test_a_line_that_is_too_long_costs_only_its_own_row(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "LONGEST_LINE", 50)
    lines = [
        json.dumps({"text": text}) if name == "t.jsonl" else text for text in ("a", "b" * 99, "c")
    ]
    first, long, last = read(tmp_path, name, "\n".join(lines))
    assert (first.text, last.text, "too long" in long.error) == ("a", "c", True)


def test_batches_are_bounded_by_bytes():
    assert [len(batch) for batch in batched(["x" * 10**6] * 40, 1024, len)] == [16, 16, 8]
