"""What a manager wants to know, from the ledger's sums. It never reads all the items."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from noneof.errors import NoneofError, without_notices
from noneof.inputs.labels import NONE_OF_THESE
from noneof.support.binomial import exact_interval
from noneof.workspace.learning import start
from noneof.workspace.ledger.classes import Classes
from noneof.workspace.ledger.database import Record
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.ledger.tallies import NO_CLASS, Tally
from noneof.workspace.policy import controller
from noneof.workspace.policy.forecast import OTHER_CAPS, forecast
from noneof.workspace.rules import Rule
from noneof.workspace.site import Site
from noneof.workspace.warnings import cap_state, warnings

_WEEKS = 12
# The figures of each person come from so many of the latest answers.
_ANSWERS = 5000
# What looks new is sought among so many of the latest items, and grouped from so many texts or files.
_LATEST = 2000
_STRANGE_TEXTS = 300
_STRANGE_FILES = 60
_DISMISSED = "dismissed"
_OF_ITEMS = "items labelled copies untouched pending answered unreadable second_looks"
# With more open audits for each answered one, those that were answered may have been picked.
_OPEN = 3
# One error among fewer audits could stand for most of what was filed.
_FEW_AUDITS = 5
Status = dict[str, Any]


def status(site: Site) -> Status:
    """The counts are of whole items, and the cap's figures are the first field's. `fields` has each one's."""
    ledger = site.ledger
    fields = {name: _of_field(site, number) for number, name in ledger.classes.now().fields.items()}
    return {
        **(first := next(iter(fields.values()))),
        **_of_items(ledger.tallies.of_items()),
        "weeks": [
            week | _of_items(ledger.tallies.of_items(week["week"])) for week in first["weeks"]
        ],
        "version": ledger.versions.at_work()["number"],
        "versions": [
            {"version": each["number"], "time": iso_time(each["time"]), "refused": each["refusal"]}
            for each in ledger.versions.kept()
        ],
        "start": start.progress(ledger, site.versions, site.policy.cap().lacking()),
        "new": [{"items": group.pop("rows")} | group for group in new_groups(site)],
        "rules": [_of_rule(site, rule) for rule in site.settings.current().rules],
        "people": [
            _of_person(row) for row in ledger.queries.people(_ANSWERS, _start_of_the_week())
        ],
        "connectors": [
            {
                "name": each.title,
                "undelivered": site.pipeline.undelivered(each),
                "fault": each.store.note("fault"),
            }
            for each in site.pipeline.connectors
            if each.is_in_use()
        ],
        "warnings": warnings(site),
    } | ({"fields": fields} if len(fields) > 1 or ledger.classes.now().of_tags else {})


def _of_field(site: Site, field: int) -> Status:
    ledger, cap = site.ledger, site.policy.cap(field)
    total = Tally.total((by_class := ledger.tallies.by_class(field)).values())
    shown = dict.fromkeys((each.number for each in cap.classes.active(field)), Tally()) | by_class
    shares, is_tags = sorted({*OTHER_CAPS, cap.settings.max_error}), field in cap.classes.of_tags
    return {
        **_figures(total),
        "misfiled": misfiled(total, cap.reporting == "moves"),
        **({"tags": total.filed, "missed": missed(total)} if is_tags else {}),
        "forecast": forecast(ledger, cap.settings, field),
        "max_error": cap.settings.max_error,
        "cap": cap_state(total, cap),
        "would_file": cap.filed_share,
        "other_caps": [
            {"max_error": share, "filed": cap.filed_share_under(share)}
            for share in shares
            if not cap.lacking(share)
        ],
        "weeks": [
            _week(week, ledger.tallies.by_class(field, week), cap.classes)
            for week in ledger.tallies.latest_weeks(_WEEKS)
        ],
        "classes": [
            {
                "stopped": number in cap.stops,
                "max_error": cap.own_caps.get(number, cap.settings.max_error),
            }
            | _of_class(number, tally, cap.classes)
            for number, tally in _largest_first(shown)
        ],
    }


def _of_person(row: Record) -> Status:
    """How often they named the detector's class, when it was marked and when it was not."""
    agreed = {
        kind: row[f"{kind}_agreed"] / row[kind] if row[kind] else None
        for kind in ("blind", "marked")
    }
    return {name: row[name] for name in ("name", "answers", "this_week", "overruled")} | {
        "agreed": agreed
    }


def _start_of_the_week() -> float:
    today = date.today()
    return datetime.combine(today - timedelta(today.weekday()), time()).timestamp()


def _of_rule(site: Site, rule: Rule) -> Status:
    """A rule that labels several fields is counted in each, and its errors in all together."""
    tallies = site.ledger.tallies
    own = [
        tallies.by_rule(field).get(rule.title, Tally())
        for field in site.ledger.classes.now().fields
    ]
    total, most = Tally.total(own), max(own, key=lambda tally: tally.items)
    counts = {
        "items": most.items,
        "filed": most.placed,
        "pending": most.pending,
        "audits": total.audits,
    }
    errors = {"errors": total.errors + total.corrected, "misfiled": misfiled(total)}
    return {"rule": rule.title, "hold": rule.hold} | counts | errors


def vital_signs(site: Site) -> dict[str, float]:
    """The few figures to alert on. They come without the search for what is new, which takes time."""
    cap, items = site.policy.cap(), site.ledger.tallies.of_items()
    total = Tally.total(site.ledger.tallies.by_class().values())
    return {
        "items": items.items,
        "pending": items.pending,
        "open_audits": total.open_audits,
        "misfiled": misfiled(total, cap.reporting == "moves")["estimate"] or 0.0,
        "max_error": cap.settings.max_error,
        "warnings": len(warnings(site)),
    }


def misfiled(tally: Tally, only_moves: bool = False) -> dict[str, float | None]:
    """The errors as a share of what was filed. There is no estimate without a fair sample of answers."""
    filed = max(tally.filed, 1)
    low, high = (count / filed for count in controller.error_interval(tally))
    estimate = min(max(controller.error_count(tally) / filed, low), high)
    is_known = low == high or (
        tally.audits >= _FEW_AUDITS and not only_moves and tally.open_audits <= _OPEN * tally.audits
    )
    return {"estimate": estimate if is_known else None, "low": low, "high": high}


def missed(tally: Tally) -> dict[str, float | None]:
    """Of the tags that the filed items should have, the share that they did not get."""
    if not tally.true_tags:
        return {"estimate": None, "low": 0.0, "high": 1.0}
    share = min(max(tally.missed_weight / tally.true_weight, 0), 1)
    low, high = exact_interval(round(share * tally.true_tags), tally.true_tags)
    return {"estimate": share, "low": min(low, share), "high": max(high, share)}


def _of_items(tally: Tally) -> Status:
    return {name: getattr(tally, name) for name in _OF_ITEMS.split()} | {"filed": tally.placed}


def _figures(tally: Tally) -> Status:
    audits = {
        name: getattr(tally, name) for name in ("audits", "errors", "open_audits", "corrected")
    }
    return _of_items(tally) | audits | {"misfiled": misfiled(tally)}


def _of_class(number: int, tally: Tally, classes: Classes) -> Status:
    found = {
        "class": classes[number].name,
        "retired": classes[number].retired is not None,
    } | _figures(tally)
    if classes[number].field not in classes.of_tags:
        return found | {"filed": tally.filed + tally.copies}
    items = tally.named + tally.filed - tally.audits - tally.corrected - tally.confirmed
    return found | {
        "items": items,
        "labelled": items,
        "filed": tally.filed,
        "answered": tally.named,
        "missed": missed(tally),
    }


def _week(week: str, by_class: dict[int, Tally], classes: Classes) -> Status:
    own = [_of_class(number, tally, classes) for number, tally in _largest_first(by_class)]
    return {"week": week} | _figures(Tally.total(by_class.values())) | {"classes": own}


def _largest_first(by_class: dict[int, Tally]) -> list[tuple[int, Tally]]:
    own = ((number, tally) for number, tally in by_class.items() if number != NO_CLASS)
    return sorted(own, key=lambda pair: -(pair[1].items or pair[1].named + pair[1].filed))


def names_to_filter_by(site: Site) -> dict[str, list[str]]:
    """The people who have answered lately, and the rules that have ever decided."""
    ledger = site.ledger
    people = {row["name"] for row in ledger.queries.people(_ANSWERS, 0)} - {None}
    rules = {
        title for field in ledger.classes.now().fields for title in ledger.tallies.by_rule(field)
    }
    return {"people": sorted(people), "rules": sorted(rules)}


def dismiss(site: Site, ids: Sequence[str]) -> None:
    """These items are offered as a new group no more."""
    numbers = {item["number"] for item in site.pipeline.records.find(ids)}
    with site.ledger.writing():
        site.ledger.set_note(
            _DISMISSED, sorted({*numbers, *(site.ledger.note(_DISMISSED) or ())})[-_LATEST:]
        )


def new_groups(site: Site) -> list[Status]:
    """Possible new classes, among the latest items that were flagged and wait, or are of no class."""
    ledger, records = site.ledger, site.pipeline.records
    dismissed = set(ledger.note(_DISMISSED) or ())
    backend = site.versions.at_work().backend if ledger.note("pile") is not None else None
    if backend and not backend.detector.summary()["cutoff"]:
        return start.open_groups(ledger, backend, records, dismissed)
    most = _STRANGE_TEXTS if ledger.note("kind") in ("text", "vectors") else _STRANGE_FILES
    strange = ledger.queries.strange(
        ledger.items.last() - _LATEST, ledger.classes.entered(NONE_OF_THESE), most
    )
    strange = [item for item in strange if item["number"] not in dismissed]
    if len(examples := list(records.examples(strange).values())) < 2:
        return []
    try:
        with without_notices():
            return site.versions.at_work().backend.new_groups(examples)
    except NoneofError:  # Their files have all been moved, or cannot be read.
        return []
