"""`review`: the pipeline with a fixed detector, a ledger in memory, and a table that keeps the answers."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from noneof.connectors.answer_table import AnswerTable
from noneof.detector.backend import Backend, Judged
from noneof.inputs.example import Example
from noneof.workspace.cards import Card
from noneof.workspace.desk import Desk
from noneof.workspace.ledger.items import Entry
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.pipeline import Pipeline
from noneof.workspace.policy.fixed import FixedPolicy
from noneof.workspace.policy.policy import Version


def desk_for(backend: Backend, examples: Iterable[Example], out: Path) -> Desk:
    """Sets up a review of these inputs.

    An item's id is its input's fingerprint, so an open page outlasts a restart.
    """
    ledger = Ledger.at(None)
    ledger.classes.add_field("label", backend.detector.classes, backend.unknown_label)
    table = AnswerTable(out, ledger.store("table"), backend.columns(), backend.unknown_label)
    pipeline = Pipeline(ledger, FixedPolicy(ledger, Version(1, backend)), table)
    order = backend.review_order(examples)
    groups = {question.id: group for group in order for question in group}
    questions = {question.id: question for group in order for question in group}
    # What was skipped on an earlier day comes last.
    asked = sorted(questions.values(), key=lambda question: question.id in table.labels)
    table.examples = {question.id: question.example for question in asked}
    judged = [Judged(replace(question.verdict, review=True)) for question in asked]
    pipeline.records.enter([Entry(question.example, question.id) for question in asked], judged, 1)
    for label in filter(None, table.labels.values()):
        ledger.classes.entered(label, since=0)
    pipeline.catch_up()

    def with_hints(card: Card) -> Card:
        question, (field,) = questions[card["id"]], card["fields"]
        hints, is_unknown = dict(question.hints), question.verdict.status == "unknown"
        field |= {"choices": hints.pop("top", field["choices"])}
        field |= {"suggested": None} if is_unknown or "labelled" in hints else {}
        field |= {"suggests_none": is_unknown and "labelled" not in hints}
        alike = [each.id for each in groups[question.id] if table.labels.get(each.id) is None]
        own = {
            "name": question.example.id,
            "unknown": is_unknown,
            "group": alike * (len(alike) > 1),
        }
        return card | hints | own

    return Desk(
        lambda: pipeline, lambda count, _: ledger.queries.pending(count), with_hints=with_hints
    )
