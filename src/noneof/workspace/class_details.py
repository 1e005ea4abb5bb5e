"""What the page says of each class: some of its items, and the classes that those were mistaken for."""

from collections import Counter, defaultdict
from typing import Any

from noneof.workspace.ledger.classes import members
from noneof.workspace.pipeline import Pipeline

# They come from so many of the latest answers.
_ANSWERS = 3000
_SHOWN = 3
_EXCERPT = 160


def class_details(pipeline: Pipeline, field: int) -> list[dict[str, Any]]:
    classes, answered = (
        pipeline.ledger.classes.now(),
        pipeline.ledger.queries.answered(_ANSWERS, field),
    )
    names = pipeline.home.names([item["id"] for item in answered if not item["text"]])
    examples, taken_for = defaultdict[int, list[str]](list), defaultdict[int, Counter[Any]](Counter)
    for item in answered:
        for number in members(item["answer"]):
            examples[number].append((item["text"] or names.get(item["id"], item["id"]))[:_EXCERPT])
        if field not in classes.of_tags and item["closest"] != item["answer"]:
            # A version that had not learned a class yet made no mistake about it.
            knew_it = not (since := classes[item["answer"]].since) or (item["learned"] or 0) > since
            if knew_it and (name := classes.name(item["closest"])) is not None:
                taken_for[item["answer"]][name] += 1
    return [
        {
            "class": own.name,
            "examples": examples[own.number][:_SHOWN],
            "taken_for": taken_for[own.number].most_common(_SHOWN),
        }
        for own in classes.active(field)
    ]
