"""The desk of `noneof review`. An input's id is its fingerprint, which outlasts a restart."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from noneof.errors import NoSuchItemError
from noneof.inputs.example import Example, Label
from noneof.inputs.labels import NONE_OF_THESE, label_key
from noneof.inputs.loader import Loader
from noneof.model.state import State
from noneof.review.desk import Card, card_of
from noneof.review.queue import Question
from noneof.review.table import Answers


class TableDesk:
    def __init__(self, state: State, groups: list[list[Question]], answers: Answers) -> None:
        self._state, self._answers = state, answers
        self._none = state.config.unknown_label or NONE_OF_THESE
        self._questions = {question.id: question for group in groups for question in group}
        ids = ([question.id for question in group] for group in groups)
        self._group_of = {id: group for group in ids for id in group}

    @property
    def loader(self) -> Loader:
        return self._state.extractor.loader

    def classes(self) -> list[Label]:
        names = [*filter(None, self._answers.labels().values()), *self._state.classes]
        by_key = {label_key(name): name for name in names}
        return [name for key, name in sorted(by_key.items()) if key != label_key(self._none)]

    def waiting(self) -> int:
        labels = self._answers.labels()
        return sum(labels.get(id) is None for id in self._questions)

    def next(self, count: int, but: Collection[str]) -> list[str]:
        """What was skipped on an earlier day comes last."""
        labels = self._answers.labels()
        still_open = [id for id in self._questions if labels.get(id) is None and id not in but]
        return sorted(still_open, key=labels.__contains__)[:count]

    def card(self, id: str, whole: bool = False) -> Card:
        question, labels = self._question(id), self._answers.labels()
        example, alike = question.example, [i for i in self._group_of[id] if labels.get(i) is None]
        card = card_of(id, example.text, self.file(id), self.loader, whole)
        return (
            card | question.shown | {"name": example.id, "group": alike if len(alike) > 1 else []}
        )

    def file(self, id: str) -> Example | None:
        example = self._question(id).example
        return example if example.path else None

    def answer(self, labels: Mapping[str, Label | None], by: str | None) -> None:
        given = {id: self._none if label is None else label for id, label in labels.items()}
        self._answers.give(
            {id: replace(self._question(id).example, label=given[id]) for id in given}
        )

    def skip(self, ids: list[str]) -> None:
        self._answers.give({id: replace(self._question(id).example, label=None) for id in ids})

    def undo(self, ids: list[str]) -> None:
        self._answers.take_back(ids)

    def _question(self, id: str) -> Question:
        if id not in self._questions:
            raise NoSuchItemError("This input is no longer among those to review. Reload the page.")
        return self._questions[id]
