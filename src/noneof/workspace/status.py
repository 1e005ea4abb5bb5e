"""What a manager wants to know, from the ledger's sums. It never reads all the items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from noneof.errors import NoneofError, listed, without_notices
from noneof.inputs.example import Label
from noneof.inputs.labels import NONE_OF_THESE
from noneof.workspace import controller, start, tallies
from noneof.workspace.cap import Cap
from noneof.workspace.edits import oldest_kept
from noneof.workspace.items import as_example, iso_time
from noneof.workspace.ledger import Ledger
from noneof.workspace.tallies import Tally
from noneof.workspace.versions import Versions

_WEEKS = 12
_OTHER_CAPS = (0.01, 0.02, 0.05, 0.1, 0.2)
# The cap is unchecked once this share of the most audits is open, or more than have been answered.
_OF_THE_MOST_OPEN = 0.25
_FEW_OPEN = 10
# What looks new is sought among so many of the latest items, and grouped from so many texts or files.
_LATEST = 2000
_STRANGE_TEXTS = 300
_STRANGE_FILES = 60
Status = dict[str, Any]


def status(ledger: Ledger, cap: Cap, versions: Versions, into: Path) -> Status:
    by_class = tallies.by_class(ledger)
    total = Tally.total(by_class.values())
    weeks = _latest_weeks(ledger)
    shares = sorted({*_OTHER_CAPS, cap.settings.max_error})
    return {
        **_figures(total),
        "max_error": cap.settings.max_error,
        "cap": _cap_state(total, cap),
        "would_file": cap.filed_share,
        "other_caps": [
            {"max_error": share, "filed": cap.filed_share_under(share)}
            for share in shares
            if not cap.lacking(share)
        ],
        "version": versions.record()["number"],
        "versions": [
            {"version": each["number"], "time": iso_time(each["time"]), "refused": each["refusal"]}
            for each in versions.kept()
        ],
        "weeks": [_week(week, tallies.by_class(ledger, week)) for week in weeks],
        "classes": [
            {"class": name, "stopped": name in cap.classes.stops}
            | {"max_error": cap.own_caps.get(name, cap.settings.max_error)}
            | _figures(tally)
            for name, tally in _largest_first(dict.fromkeys(cap.classes.names, Tally()) | by_class)
        ],
        "start": start.progress(ledger, versions),
        "new": [{"items": g.pop("rows")} | g for g in _new_groups(ledger, versions, into)],
        "warnings": _warnings(ledger, cap, versions, by_class),
    }


def vital_signs(ledger: Ledger, cap: Cap, versions: Versions) -> dict[str, float]:
    """The few figures to alert on. They come without the search for what is new, which takes time."""
    total = Tally.total((by_class := tallies.by_class(ledger)).values())
    return {
        "items": total.items,
        "pending": total.pending,
        "open_audits": total.open_audits,
        "misfiled": misfiled(total)["estimate"] or 0.0,
        "max_error": cap.settings.max_error,
        "warnings": len(_warnings(ledger, cap, versions, by_class)),
    }


def misfiled(tally: Tally) -> dict[str, float | None]:
    """As shares of what was filed. Until an audit is answered there is no estimate."""
    filed = max(tally.filed, 1)
    low, high = (count / filed for count in controller.error_interval(tally))
    estimate = min(max(controller.error_count(tally) / filed, low), high)
    return {
        "estimate": estimate if tally.audits or not tally.filed else None,
        "low": low,
        "high": high,
    }


def _figures(tally: Tally) -> Status:
    counts = (
        "items",
        "filed",
        "pending",
        "answered",
        "unreadable",
        "audits",
        "open_audits",
        "corrected",
    )
    return {name: getattr(tally, name) for name in counts} | {"misfiled": misfiled(tally)}


def _latest_weeks(ledger: Ledger) -> list[str]:
    weeks, query = ["9999"], "SELECT max(week) FROM tallies WHERE week < ?"
    while len(weeks) <= _WEEKS and (earlier := ledger.value(query, weeks[-1])):
        weeks.append(earlier)
    return sorted(weeks[1:])


def _week(week: str, by_class: dict[Label, Tally]) -> Status:
    classes = [{"class": name} | _figures(tally) for name, tally in _largest_first(by_class)]
    return {"week": week} | _figures(Tally.total(by_class.values())) | {"classes": classes}


def _largest_first(by_class: dict[Label, Tally]) -> list[tuple[Label, Tally]]:
    """Unreadable items have no class."""
    return sorted(((n, t) for n, t in by_class.items() if n != ""), key=lambda pair: -pair[1].items)


def _new_groups(ledger: Ledger, versions: Versions, into: Path) -> list[Status]:
    """Among the latest items that were flagged and wait, or that a person put in no class."""
    if ledger.note("pile") is not None and not versions.at_work().detector.summary()["cutoff"]:
        return start.open_groups(ledger, versions, into)
    strange = ledger.run(
        "SELECT * FROM items WHERE number > ? AND outcome != 'unreadable' AND teaches "
        "AND (answer = ? OR (pending AND risk ISNULL)) ORDER BY number DESC LIMIT ?",
        ledger.last("items") - _LATEST,
        NONE_OF_THESE,
        _STRANGE_TEXTS if ledger.note("kind") in ("text", "vectors") else _STRANGE_FILES,
    )
    examples = [example for item in strange if (example := as_example(item, into))]
    if len(examples) < 2:
        return []
    try:
        with without_notices():
            return list(versions.at_work().rejudging.monitor(examples)["candidates"])
    except NoneofError:  # Their files have all been moved, or cannot be read.
        return []


def _cap_state(total: Tally, cap: Cap) -> str:
    most = min(_OF_THE_MOST_OPEN * cap.settings.max_open_audits, max(total.audits, _FEW_OPEN))
    if controller.is_passed(total):
        return "passed"
    if total.open_audits > most or (total.filed and not total.audits):
        return "unchecked"
    return "in doubt" if controller.error_count(total) > total.allowed_errors else "kept"


def _warnings(
    ledger: Ledger, cap: Cap, versions: Versions, by_class: dict[Label, Tally]
) -> list[str]:
    return [
        *_about_the_cap(by_class, cap, start.progress(ledger, versions)),
        *_about_classes(cap),
        *_about_learning(ledger, versions),
        *_about_old_texts(ledger, cap),
    ]


def _about_the_cap(
    by_class: dict[Label, Tally], cap: Cap, progress: Status | None
) -> Iterator[str]:
    total = Tally.total(by_class.values())
    state, most = _cap_state(total, cap), cap.settings.max_open_audits
    if state == "passed":
        yield "The cap is passed. Less is filed until that is made up for."
    elif state == "in doubt":
        yield "The cap may be passed: the estimate is above it. Less is filed until that is made up for."
    if total.open_audits >= most:
        yield (
            f"The cap is unchecked, and filing has stopped: {most:,} audits are open. "
            "Answer them on the page."
        )
    elif state == "unchecked":
        yield (
            f"The cap is unchecked: {total.open_audits:,} audit(s) are open, and {total.audits:,} "
            f"answered. Answer them on the page; filing stops at {most:,}."
        )
    if (lacking := cap.lacking()) and progress:
        lacking += max(start.ANSWERS_FOR_A_RATE - progress["random_answers"], 0)
        yield f"Nothing is filed yet. The cap needs about {lacking:,} more of the random answers."
    elif lacking:
        yield f"Nothing is filed yet. The cap needs about {lacking:,} more answers to go by."
    if passed := [
        name for name in cap.own_caps if controller.is_passed(by_class.get(name, Tally()))
    ]:
        yield f"The cap of {listed(passed)} is passed. Less is filed there until that is made up for."
    if foreign := [n for n in cap.settings.max_error_by_class if cap.classes.present(n) is None]:
        yield f"workspace.toml caps {listed(foreign)}, but there is no such class. Check the name."


def _about_classes(cap: Cap) -> Iterator[str]:
    for name, stop in cap.classes.stops.items():
        why = (
            f"{name!r} is not being filed: {stop['wrong']} of its last {stop['answers']} answers "
            "named something else."
        )
        if (new := stop["renamed_to"]) is None:
            yield f"{why} It starts again once it is right."
        else:
            yield f'{why} If it is now called {new!r}, run `noneof update` with --rename "{name}={new}".'


def _about_learning(ledger: Ledger, versions: Versions) -> Iterator[str]:
    at_work, latest = versions.record()["number"], versions.kept()[-1]
    if ledger.note("paused"):
        yield f"Learning is paused, since version {at_work} was chosen. `noneof update` resumes it."
    elif latest["refusal"] and latest["number"] != at_work:
        yield (
            f"Version {latest['number']} was not put to work: {latest['refusal']}. Check the latest "
            f"answers, or run `noneof update` with --version {latest['number']}."
        )
    if fault := ledger.note("fault"):
        yield f"The last round of learning failed. {fault}"
    if fault := ledger.note("inbox_fault"):
        yield f"Nothing is being taken from the inbox. {fault}"


def _about_old_texts(ledger: Ledger, cap: Cap) -> Iterator[str]:
    query = "SELECT 1 FROM items WHERE NOT erased AND pending = true AND time < ? LIMIT 1"
    if (days := cap.settings.keep_days) is not None and ledger.value(query, oldest_kept(days)):
        yield f"Some items have waited over {days:g} days. Their texts are kept until they are answered."
