"""Exports whose names and shapes mislead."""

import io
import json
import logging
import zipfile

import pandas as pd
import pytest
from openpyxl import Workbook

from noneof import NoneofError
from noneof.inputs.labels import find_classes
from noneof.inputs.sources import unlabelled
from noneof.inputs.tables.columns import Columns
from tests.inputs.test_tables import pairs, read

A, B = "where is my card", "the app will not open"
EXPORTS = {
    "codes.csv": f"Request,Customer message\nRQ-1001,{A}\nRQ-1002,{B}",
    "codes and an odd name.csv": f"Request,Details\nRQ-1001,{A}\nRQ-1002,{B}",
    "stars.csv": f"Review,Review text\n5,{A}\n1,{B}",
    "comment.csv": f"Ticket,Customer message,Comment\n1,{A},called back today\n2,{B},sent it on",
    "error.csv": f"Description,Error message\n{A},no such user found\n{B},the gate timed out",
    "caption.csv": f"Description:,March export\n\nTicket,Message\n1,{A}\n2,{B}",
    "title.csv": f"Description,March export\n\nTicket,Message\n1,{A}\n2,{B}",
    "spaced.csv": f"Message,Kind\n\n{A},Question\n\n{B},Comment",
    "repeated.csv": f"id,text\n1,{A}\nid,text\n2,{B}",
    "lone.csv": f"Feedback\n{A}\n{B}",
    "lone repeated.csv": f"Customer message\n{A}\nCustomer message\n{B}",
    "titles.csv": "A line of the title\n" * 40 + f"Ticket,Message\n1,{A}\n2,{B}",
    "answer.json": json.dumps({"message": "OK", "data": {"tickets": [{"body": A}, {"body": B}]}}),
    "answer.jsonl": json.dumps({"links": [{"rel": "next"}], "hits": [{"text": A}, {"text": B}]}),
    "texts.json": json.dumps({"message": "OK", "data": [A, B]}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_senders_words_are_read(tmp_path, name):
    assert [e.text for e in read(tmp_path, name, EXPORTS[name], labels="ignored")] == [A, B]


def test_a_named_column_is_found_under_a_title(tmp_path):
    examples = read(tmp_path, "t.csv", EXPORTS["caption.csv"], labels="ignored", text="Message")
    assert [example.text for example in examples] == [A, B]


def test_a_category_beats_a_type_and_the_choice_is_told(tmp_path, caplog):
    caplog.set_level(logging.INFO, "noneof")
    assert pairs(read(tmp_path, "t.csv", f"text,Type,Ticket category\n{A},mail,card")) == [
        (A, "card")
    ]
    assert "reading the text from 'text'; the label from 'Ticket category'" in caplog.text


def test_an_unknown_lone_header_is_kept_and_named(tmp_path, caplog):
    assert len(read(tmp_path, "t.csv", f"Verbatim\n{A}\n{B}", labels="ignored")) == 3
    assert "'Verbatim', is read as a text" in caplog.text


def test_whole_numbers_are_one_class_however_written():
    assert find_classes(["1", "1.0", "1", "2", "2.5"]) == ["1", "2", "2.5"]


def test_inches_close_no_quote_in_a_tsv(tmp_path):
    rows = [('"Broken again', "a"), (A, "b"), ('my screen is 27"', "c")]
    assert (
        pairs(read(tmp_path, "t.tsv", "\n".join(map("\t".join, [("text", "label"), *rows]))))
        == rows
    )


def test_several_text_columns_are_joined(tmp_path):
    table = f"Subject,Body,label\nCard,{A},x\n,{B},y"
    examples = read(tmp_path, "t.csv", table, text="Subject", more_text=("Body",))
    frame = pd.read_csv(io.StringIO(table))[["Subject", "Body"]]
    for each in (examples, unlabelled([frame], Columns())):
        assert [example.text for example in each] == [f"Card\n\n{A}", B]


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_the_open_sheet_of_data_beats_a_legend_and_another_can_be_named(tmp_path):
    book = Workbook()
    for row in [
        ("Label", "Description"),
        ("card", "all about the cards"),
        ("app", "all about the app"),
    ]:
        book.active.append(row)
    book.active = sheet = book.create_sheet("March")
    for row in [("Customer message", "Queue label"), (A, "card"), (B, "app")]:
        sheet.append(row)
    assert pairs(read(tmp_path, "t.xlsx", saved(book))) == [(A, "card"), (B, "app")]
    assert read(tmp_path, "t.xlsx", saved(book), sheet="sheet")[0].text == "all about the cards"
    with pytest.raises(NoneofError, match=r"no sheet 'April'.* from 'Sheet', 'March'"):
        read(tmp_path, "t.xlsx", saved(book), sheet="April")


def test_merged_cells_and_notes_beside_the_table(tmp_path):
    sheet = (book := Workbook()).active
    for row in [
        ("Label", "Message"),
        ("card", A, None, "ask Sam"),
        (None, B),
        ("app", B, "urgent"),
    ]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet.merge_cells("B1:C1")
    assert pairs(read(tmp_path, "t.xlsx", saved(book))) == [(A, "card"), (B, "card"), (B, "app")]


def test_an_open_document_workbook(tmp_path):
    def row(*cells):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(cell.format, cells))}</table:table-row>"

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="S">{row("text", "label")}{row(A, "card")}</table:table>'
        archive.writestr("content.xml", f"<office:spreadsheet>{table}</office:spreadsheet>")
    assert pairs(read(tmp_path, "t.ods", file.getvalue())) == [(A, "card")]


@pytest.mark.parametrize(
    ("name", "content", "notice"),
    [
        (
            "jira.csv",
            f"Summary,Team,Team\n{A},cards,app\n{B},app,",
            "several columns called 'Team'",
        ),
        (
            "commented.csv",
            f"Description,Team,Team,Comment,Comment\n{A},cards,app,on it now,\n{B},app,,on it now,",
            "several columns called 'Team'",
        ),
    ],
)
def test_of_several_label_columns_of_one_name_the_first_is_taken(
    tmp_path, caplog, name, content, notice
):
    assert pairs(read(tmp_path, name, content, label="Team")) == [(A, "cards"), (B, "app")]
    assert notice in caplog.text
