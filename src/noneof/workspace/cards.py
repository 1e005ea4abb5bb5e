"""What the page shows of one item."""

from dataclasses import replace
from typing import Any

from noneof.inputs.example import Example
from noneof.inputs.formats import IMAGELESS, MAILS
from noneof.inputs.loader import Loader
from noneof.support.cache import digest
from noneof.verdict import Item, Question
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.ledger.standing import Standing
from noneof.workspace.pipeline import Pipeline

#: All that the review screen needs for asking about one item.
Card = dict[str, Any]
# A longer text comes whole only when it is asked for.
_LETTERS = 5000
_EXCERPT = 120


def card_of(pipeline: Pipeline, id: str, whole: bool) -> Card:
    """Nothing in it tells an audit from any other question, as a high probability would."""
    (record,), loader = pipeline.records.find([id]), pipeline.policy.at_work().backend.loader
    (item,), file = pipeline.records.items([record]), file_of(pipeline, id)
    standings = pipeline.ledger.decisions.standings([record["number"]])[record["number"]]
    text, context, pages = _content(record, file, loader)
    texts, most = {"text": text, "covering": record["covering"]}, None if whole else _LETTERS
    return {
        "id": id,
        "state": state_of(standings),
        "name": file.path.name if file and file.path else pipeline.home.names([id]).get(id, id),
        **{name: own and own[:most] for name, own in texts.items()},
        "has_more": not whole and any(len(own or "") > _LETTERS for own in texts.values()),
        "context": context | item.context,
        "error": item.verdict.error,
        "rule": item.rule if item.outcome != "audit" else None,
        "pages": [file.page] if file and file.page and pages else list(range(1, pages + 1)),
        "has_file": file is not None,
        "is_sound": file is not None and loader.kind == "speech",
        "is_batch": record["batch"] is not None,
        "fields": [
            _field(item, name, own) for name, own in zip(item.labels, standings, strict=True)
        ],
    }


def file_of(pipeline: Pipeline, id: str) -> Example | None:
    (item,), original = (records := pipeline.records).find([id]), pipeline.home.original(id)
    example = records.examples([item]).get(item["number"])
    return replace(example, text=None) if original and example and example.path else original


def state_of(standings: list[Standing]) -> str:
    """It changes with each answer, so that a page can tell whether someone else has come first."""
    answers = [(own.answer, own.person, own.looks, own.is_closed) for own in standings]
    return digest(answers)[:12] if any(own.answer or own.is_closed for own in standings) else ""


def excerpt_of(pipeline: Pipeline, id: str | None) -> str | None:
    """The start of an item's text, or its file's name."""
    items = pipeline.ledger.items.having("id", [id])
    return (
        items[0]["text"][:_EXCERPT]
        if items and items[0]["text"]
        else pipeline.home.names([str(id)]).get(str(id))
    )


def row_of(item: Item, name: str | None) -> dict[str, Any]:
    """A line of the list of items. It shows no label that a blind question is about."""
    labels = {
        field: own
        for field, own in item.labels.items()
        if field not in {*item.questions, *item.undecided}
    }
    return {
        "id": item.id,
        "name": name or (item.text and item.text[:_EXCERPT]) or item.id,
        "is_gone": name is not None and item.path is None,
        "labels": labels,
        "waits": list(item.questions),
        "outcome": "review" if item.outcome == "audit" and item.pending else item.outcome,
        "by": item.by,
        "rule": item.rule if not (item.outcome == "audit" and item.pending) else None,
        "time": item.time,
    }


def story_of(pipeline: Pipeline, id: str) -> dict[str, Any]:
    """The facts that explain where an item went. A field that waits for a blind answer keeps them back."""
    (record,), decisions = pipeline.records.find([id]), pipeline.ledger.decisions
    (item,), classes = pipeline.records.items([record]), pipeline.ledger.classes.now()
    standings, said = (
        decisions.standings([record["number"]])[record["number"]],
        decisions.of_item(record["number"]),
    )
    hidden = {own.field for own in standings if own.pending and (own.blind or own.disputed)}
    verdicts = [
        {"field": (name := classes.fields[own.field]), "closest": classes.name(own.closest)}
        | {key: getattr(own, key) for key in ("outcome", "version", "risk", "max_error", "rule")}
        | {"status": item.verdict.of(name).status, "is_copy": bool(own.copy_of)}
        for own in standings
        if own.field not in hidden
    ]
    undone = {each.undoes for each in said}
    answers = [
        {
            "time": iso_time(each.time),
            "field": classes.fields[each.field],
            "label": classes.name(each.label),
        }
        | {"by": each.name, "author": each.author}
        for each in said
        if each.kind == "answer" and each.number not in undone and each.field not in hidden
    ]
    return {"verdicts": verdicts, "answers": answers, "is_blind": bool(hidden)}


def _content(
    record: Record, file: Example | None, loader: Loader
) -> tuple[str | None, dict[str, str], int]:
    """Its text, what a mail's headers say, and how many pages it has."""
    if not file or record["text"] is not None:
        return record["text"], {}, 0
    if file.suffix in IMAGELESS | MAILS:
        read = next(loader.files([file]))
        units = loader.load([read])[0].units
        return (
            "\n\n".join(getattr(unit, "text", unit) for unit in units) or None,
            dict(read.context),
            0,
        )
    return None, {}, loader.page_count(file) if loader.kind in ("documents", "pictures") else 0


def _field(item: Item, name: str, own: Standing) -> dict[str, Any]:
    is_asked = name in item.questions or (own.outcome == "unreadable" and not own.answer)
    question = item.questions.get(name, Question())
    return {
        "name": name,
        "is_asked": is_asked,
        "is_second_look": own.disputed,
        "is_decided": not is_asked and name not in item.undecided,
        "label": None if is_asked else item.labels[name],
        "choices": [{"label": label} for label in question.choices],
        "suggested": question.suggested,
    }
