"""What the page shows of a pipeline's items, in a workspace and in `review` alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from noneof.inputs.example import Example, Label
from noneof.inputs.formats import IMAGELESS
from noneof.inputs.labels import NONE_OF_THESE
from noneof.inputs.loader import Loader
from noneof.workspace import cuts
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.pipeline import Pipeline

#: All that the review screen needs for asking about one item.
Card = dict[str, Any]
# A longer text comes whole only when it is asked for.
_LETTERS = 5000
# A class's examples and confusions come from so many of the latest answers.
_ANSWERS = 3000
_SHOWN = 3
_EXCERPT = 160


class Desk:
    """Gives the review screen its questions, and takes its answers."""

    def __init__(
        self,
        pipeline: Callable[[], Pipeline],
        questions: Callable[[int, str | None], list[int]],
        hints: Callable[[str], Card] = lambda id: {},
    ) -> None:
        """`questions` gives the numbers of the items to ask next, and `hints` more for an item's card."""
        self._pipeline, self._questions, self._hints = pipeline, questions, hints
        self._ledger = pipeline().ledger

    @property
    def loader(self) -> Loader:
        return self._pipeline().policy.at_work().backend.loader

    def classes(self) -> list[Label]:
        return self._ledger.classes.now().names()

    def waiting(self) -> int:
        return self._ledger.tallies.of_items().questions

    def next(self, count: int, but: Collection[str], person: str | None = None) -> list[str]:
        """The ids of the items to ask about."""
        if not self._pipeline().home.is_visited:
            self._pipeline().catch_up()
        ids = (
            item["id"] for item in self._ledger.items.get(self._questions(count + len(but), person))
        )
        return [id for id in ids if id not in but][:count]

    def card(self, id: str, whole: bool = False) -> Card:
        """What the page shows of one item.

        Nothing in it tells an audit from any other question, as a high probability would.
        """
        (item,) = self._pipeline().records.find([id])
        text, file, pages = item["text"], self.file(id), 0
        if text is None and file and file.suffix in IMAGELESS:
            text = "\n\n".join(page.text for page in self.loader.load([file])[0].units)
        elif text is None and file and self.loader.kind in ("documents", "pictures"):
            pages = self.loader.page_count(file)
        (shown,) = self._pipeline().records.items([item])
        return {
            "id": id,
            "name": file.path.name if file and file.path else id,
            "text": text and (text if whole else text[:_LETTERS]),
            "has_more": not whole and len(text or "") > _LETTERS,
            "pages": [file.page] if file and file.page and pages else list(range(1, pages + 1)),
            "has_file": file is not None,
            "is_sound": file is not None and self.loader.kind == "speech",
            "top": [{"label": name} for name in shown.choices],
            "is_marked": shown.suggested is not None,
            "is_batch": item["batch"] is not None,
        } | self._hints(id)

    def file(self, id: str) -> Example | None:
        pipeline = self._pipeline()
        (item,), original = (records := pipeline.records).find([id]), pipeline.home.original(id)
        example = records.examples([item]).get(item["number"])
        return replace(example, text=None) if original and example and example.path else original

    def answer(self, labels: Mapping[str, Label | None], by: str | None) -> None:
        self._pipeline().answer(labels, by)

    def undo(self, ids: list[str], by: str | None) -> None:
        self._pipeline().undo(ids, by)

    def skip(self, ids: list[str]) -> None:
        with (pipeline := self._pipeline()).changing():
            pipeline.home.skip([item["id"] for item in pipeline.records.find(ids)])

    def story(self, id: str) -> dict[str, Any]:
        """The facts that explain an item's outcome."""
        (item,), decisions = self._pipeline().records.find([id]), self._ledger.decisions
        standing, said = (
            decisions.standings([item["number"]])[item["number"]][0],
            decisions.of_item(item["number"]),
        )
        undone, classes = {each.undoes for each in said}, self._ledger.classes.now()
        answers = [
            {
                "time": iso_time(each.time),
                "label": classes.name(each.label) or NONE_OF_THESE,
                "by": each.name,
            }
            for each in said
            if each.kind == "answer" and each.label and each.number not in undone
        ]
        return {"version": standing.version, "max_error": standing.max_error, "answers": answers}

    def batch(self, id: str) -> tuple[Example, list[int]]:
        """The file that an item was cut from, and the first page of each of its documents."""
        whole, spans = cuts.batch_of(pipeline := self._pipeline(), pipeline.records.find([id])[0])
        return whole, [first for first, _ in spans]

    def about_classes(self) -> list[dict[str, Any]]:
        """For each class some of its latest items, and the classes that those were mistaken for."""
        classes, answered = self._ledger.classes.now(), self._ledger.queries.answered(_ANSWERS)
        paths = self._pipeline().home.paths([item["id"] for item in answered if not item["text"]])
        examples, taken_for = (
            defaultdict[int, list[str]](list),
            defaultdict[int, Counter[Any]](Counter),
        )
        for item in answered:
            shown = item["text"] or getattr(paths.get(item["id"]), "name", item["id"])
            examples[item["answer"]].append(shown[:_EXCERPT])
            if (
                item["closest"] != item["answer"]
                and (name := classes.name(item["closest"])) is not None
            ):
                taken_for[item["answer"]][name] += 1
        return [
            {
                "class": own.name,
                "examples": examples[own.number][:_SHOWN],
                "taken_for": taken_for[own.number].most_common(_SHOWN),
            }
            for own in classes.active()
        ]
