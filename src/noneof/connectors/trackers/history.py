"""What people labelled in a system before noneof came. It only reads."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from noneof.connectors.trackers.catalogue import Catalogue, Fields, TrackerSettings
from noneof.connectors.trackers.system import System, Thing
from noneof.errors import NoneofError, log
from noneof.inputs.example import Example, Value, text_example
from noneof.inputs.fields import members_of, with_values

_LATEST = 10_000
# A field needs so many labelled things to be learned.
_FEWEST = 20
_MOST_LETTERS = 200_000


@dataclass(frozen=True)
class History:
    #: The oldest first.
    examples: list[Example]
    #: How many open things nobody has sorted yet.
    unsorted: int
    #: The highest number of a thing.
    newest: int


def as_example(thing: Thing) -> Example:
    return text_example(thing.key, (thing.text or "")[:_MOST_LETTERS], context=thing.context)


def read_history(system: System, settings: TrackerSettings) -> History:
    account, labels = system.account(), system.labels()
    is_tags = {
        each.field: each.field == system.tags
        for each in sorted(labels, key=lambda e: e.field == system.tags)
    }
    catalogue = Catalogue(labels, settings, Fields(is_tags, lambda field, name: None), {})
    things = list({each.key: each for each in islice(system.latest(), _LATEST)}.values())[::-1]
    sorted_ones = [each for each in things if not catalogue.is_unsorted(each)]
    if catalogue.review:  # noneof has been here before, and its own guesses must not become labels.
        log.info(f"Reading who labelled each of {len(sorted_ones):,} {system.things}.")
    rows = [
        _values(each, catalogue, is_tags, _guessed(each, system, catalogue, account))
        for each in sorted_ones
    ]
    counts = Counter(name for row in rows for name, value in row.items() if members_of(value))
    if not (fields := [name for name in is_tags if counts[name] >= _FEWEST]):
        raise NoneofError(
            f"{system.address} has {max(counts.values(), default=0)} labelled {system.things} to learn from, "
            f"and noneof needs {_FEWEST}. Label some more there, or give --data."
        )
    if unused := [
        name
        for name in is_tags
        if name not in fields and any(e.field == name for e in catalogue.managed.values())
    ]:
        log.warning(
            f"Under {_FEWEST} {system.things} have a value in {', '.join(unused)}, so that is left alone."
        )
    columns = Example("").columns._replace(tags=tuple(name for name in fields if is_tags[name]))
    examples = [
        with_values(
            replace(as_example(thing), columns=columns), {name: row[name] for name in fields}
        )
        for thing, row in zip(sorted_ones, rows, strict=True)
    ]
    unsorted = sum(catalogue.is_unsorted(each) and not each.is_closed for each in things)
    return History(examples, unsorted, max(int(each.key) for each in things))


def exclusive_sets(system: System) -> tuple[str, ...]:
    """The sets of labels of which the system itself allows an issue only one, as Gitea's scopes do."""
    scoped = (
        each.title for each in system.labels() if each.is_exclusive and each.field == system.tags
    )
    return tuple(dict.fromkeys(f"{title.rpartition('/')[0]}/*" for title in scoped))


def _guessed(thing: Thing, system: System, catalogue: Catalogue, account: str | None) -> set[str]:
    """The fields that noneof's account was the last to set."""
    last = {}
    for edit in system.edits(thing, catalogue.all) if catalogue.review else ():
        label = catalogue.managed.get(edit.label or "")
        last[edit.field or (label and label.field)] = edit.by == account or (
            edit.is_program and bool(edit.by)
        )
    return {str(field) for field, is_ours in last.items() if is_ours}


def _values(
    thing: Thing, catalogue: Catalogue, is_tags: dict[str, bool], guessed: set[str]
) -> dict[str, Value | None]:
    names = {field: catalogue.names(thing.labels, field) for field in is_tags}
    return {
        field: None
        if field in guessed
        else own
        if is_tags[field]
        else own[0]
        if len(own) == 1
        else None
        for field, own in names.items()
    }
