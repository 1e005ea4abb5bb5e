"""Deals questions out to the people who review, and takes their answers, in a workspace and in `review`."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from noneof.errors import ConflictError, NoneofError, listed
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.workspace import cuts
from noneof.workspace.answers import Values
from noneof.workspace.cards import Card, card_of, file_of, state_of
from noneof.workspace.ledger.standing import Standing
from noneof.workspace.pipeline import Pipeline

#: For each of some items by its id, the `state` of the card that a page has.
States = Mapping[str, str]
_MOST_UNREADABLE = 1000


class Desk:
    def __init__(
        self,
        pipeline: Callable[[], Pipeline],
        questions: Callable[[int, str | None], list[int]],
        alike: Callable[[int], list[int]] = lambda number: [],
        with_hints: Callable[[Card], Card] = lambda card: card,
    ) -> None:
        """`questions` gives the numbers of the items to ask next, and `alike` those that resemble one."""
        self._pipeline, self._questions, self._alike, self._with_hints = (
            pipeline,
            questions,
            alike,
            with_hints,
        )
        self._ledger, self._dealing = pipeline().ledger, threading.Lock()
        #: The number of each tab's latest request, since requests may overtake each other.
        self._turns: dict[str, int] = {}
        self._ledger.claims.extend_all()

    @property
    def loader(self) -> Loader:
        return self._pipeline().policy.at_work().backend.loader

    def fields(self) -> list[dict[str, Any]]:
        classes = self._ledger.classes.now()
        fitting = self._pipeline().policy.at_work().backend.goes_with()
        return [
            {"name": name, "is_tags": number in classes.of_tags, "classes": classes.names(number)}
            | {"goes_with": fitting.get(name, {})}
            for number, name in classes.fields.items()
        ]

    def waiting(self) -> int:
        return self._ledger.tallies.of_items().questions + len(
            self._ledger.queries.unreadable(_MOST_UNREADABLE)
        )

    def deal(
        self,
        tab: str,
        turn: int,
        count: int,
        held: States,
        skipped: Collection[str],
        person: str | None,
    ) -> dict[str, Any]:
        """Renews a tab's claims, and gives it so many more cards. `lost` has those that it must put away."""
        if count and not self._pipeline().home.is_visited:
            self._pipeline().catch_up()
        with self._dealing:
            others = self._ledger.claims.of_others(tab)
            taken, states = {*others, *held, *skipped}, self.states(held)
            lost = {
                id: self._what_became_of(id)
                for id in held
                if states.get(id) != held[id] or id in others
            }
            numbers = self._questions(count + len(taken), person) if count else []
            numbers += self._ledger.queries.unreadable(count + len(taken)) if count else []
            cards: list[Card] = []
            for id in (item["id"] for item in self._ledger.items.get(numbers)):
                if id not in taken and len(cards) < count:
                    cards.append(card := self.card(id))
                    card |= (
                        {"group": [e for e in card["group"] if e not in taken]}
                        if "group" in card
                        else {}
                    )
                    taken |= {id, *card.get("group", ())}
            dealt = {id for card in cards for id in (card["id"], *card.get("group", ()))}
            with self._ledger.writing():
                others = self._ledger.claims.of_others(
                    tab
                )  # Another process may have dealt meanwhile.
                # A request that was under way when its tab closed must not take back what that gave up.
                if self._turns.get(tab, turn) <= turn:
                    self._turns[tab] = turn
                    self._ledger.claims.renew(tab, {*held, *dealt} - lost.keys() - others)
        cards = [card for card in cards if card["id"] not in others]
        return {"cards": cards, "lost": lost, "waiting": self.waiting(), "with_others": len(others)}

    def group(self, tab: str, id: str, held: Collection[str]) -> dict[str, str]:
        """Claims the items that one answer could settle together with this one, and gives their states."""
        (item,) = self._pipeline().records.find([id])
        with self._dealing:
            standings = self._ledger.decisions.standings(
                [item["number"], *(alike := self._alike(item["number"]))]
            )
            asked = [each.pending for each in standings[item["number"]]]
            # An answer for a whole group would make no blind question's answer a fair one.
            numbers = [
                n
                for n in alike
                if [each.pending for each in standings[n]] == asked
                and not any(
                    e.pending and (e.disputed or e.rule or (e.blind and e.risk is not None))
                    for e in standings[n]
                )
            ]
            with self._ledger.writing():
                others = self._ledger.claims.of_others(tab)
                ids = [
                    id,
                    *(e["id"] for e in self._ledger.items.get(numbers) if e["id"] not in others),
                ]
                self._ledger.claims.renew(tab, {*held, *ids} - others)
        return self.states(ids)

    def card(self, id: str, whole: bool = False) -> Card:
        return self._with_hints(card_of(self._pipeline(), id, whole))

    def file(self, id: str) -> Example | None:
        return file_of(self._pipeline(), id)

    def answer(
        self, seen: States, given: object, by: str | None, new: Collection[object] = ()
    ) -> dict[str, str]:
        """One answer for all these items, unless they have changed. It may start only the `new` classes."""
        pipeline = self._pipeline()
        items, values = pipeline.records.find(seen), pipeline.answers.values(given, listed(seen))
        with pipeline.changing(), self._ledger.writing():
            classes, standings = self._ledger.classes.now(), self._standings(seen)
            if gone := [
                name
                for field, names in values.items()
                for name in names
                if name not in new
                and (own := classes.find(name, field))
                and own.retired is not None
            ]:
                raise NoneofError(
                    f"{listed(gone)} has been retired meanwhile. Choose another class."
                )
            changed = [id for id in seen if state_of(standings[id]) != seen[id]]
            # A page that heard no reply sends its answer again.
            self._refuse([id for id in changed if not self._has(standings[id], values)])
            pipeline.answers.answer(
                {e["number"]: values for e in items if e["id"] not in changed}, by
            )
        return self.states(seen)

    def undo(self, seen: States, by: str | None) -> None:
        pipeline = self._pipeline()
        with pipeline.changing(), self._ledger.writing():
            self._refuse([id for id, state in self.states(seen).items() if state != seen[id]])
            pipeline.answers.undo([item["number"] for item in pipeline.records.find(seen)], by)

    def skip(self, ids: list[str]) -> None:
        with (pipeline := self._pipeline()).changing():
            pipeline.home.skip([item["id"] for item in pipeline.records.find(ids)])

    def batch(self, id: str) -> tuple[Example, list[int]]:
        """The file that an item was cut from, and the first page of each of its documents."""
        whole, spans = cuts.batch_of(pipeline := self._pipeline(), pipeline.records.find([id])[0])
        return whole, [first for first, _ in spans]

    def _standings(self, ids: Collection[str]) -> dict[str, list[Standing]]:
        numbers = {item["id"]: item["number"] for item in self._ledger.items.having("id", ids)}
        standings = self._ledger.decisions.standings(numbers.values())
        return {id: standings[numbers[id]] for id in ids if id in numbers}

    def states(self, ids: Collection[str]) -> dict[str, str]:
        return {id: state_of(own) for id, own in self._standings(ids).items()}

    def _has(self, standings: Sequence[Standing], values: Values) -> bool:
        labelling = self._ledger.classes.now().labelling
        return all(
            own.answer and own.answer == labelling(values[own.field], own.field)
            for own in standings
            if own.field in values
        )

    def _refuse(self, changed: Sequence[str]) -> None:
        if changed:
            raise ConflictError(self._what_became_of(changed[0]))

    def _what_became_of(self, id: str) -> str:
        """It names no class that a second look must not know."""
        answered = [own for own in self._standings([id]).get(id, ()) if own.answer]
        if not answered:
            return "Someone else has dealt with it."
        last = max(answered, key=lambda own: own.answered or 0)
        said = " · ".join(
            _in_words(self._ledger.classes.now().name(own.answer)) for own in answered
        )
        who = "The answer to a copy" if last.by_copy else last.person or "Someone else"
        is_secret = any(own.disputed for own in answered)
        return f"{who} has answered it." if is_secret else f"{who} has answered it: {said}."


def _in_words(label: object) -> str:
    if isinstance(label, list):
        return ", ".join(map(str, label)) or "no tags"
    return "none of these" if label is None else str(label)
