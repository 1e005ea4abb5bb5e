"""What a manager wants to know, from the ledger's sums. It never reads all the items."""

from typing import Any

from noneof.errors import NoneofError, without_notices
from noneof.inputs.labels import NONE_OF_THESE
from noneof.workspace.learning import start
from noneof.workspace.ledger.classes import Classes
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.ledger.tallies import NO_CLASS, Tally
from noneof.workspace.policy import controller
from noneof.workspace.policy.forecast import OTHER_CAPS, forecast
from noneof.workspace.site import Site
from noneof.workspace.warnings import cap_state, warnings

_WEEKS = 12
# What looks new is sought among so many of the latest items, and grouped from so many texts or files.
_LATEST = 2000
_STRANGE_TEXTS = 300
_STRANGE_FILES = 60
_COUNTS = "items filed copies untouched pending answered unreadable audits open_audits second_looks corrected"
# With more open audits for each answered one, those that were answered may have been picked.
_OPEN = 3
Status = dict[str, Any]


def status(site: Site) -> Status:
    ledger, cap = site.ledger, site.policy.cap()
    total = Tally.total((by_class := ledger.tallies.by_class()).values())
    shown = dict.fromkeys((each.number for each in cap.classes.active()), Tally()) | by_class
    shares = sorted({*OTHER_CAPS, cap.settings.max_error})
    return {
        **_figures(total),
        "misfiled": misfiled(total, cap.reporting == "moves"),
        "forecast": forecast(ledger, cap.settings),
        "max_error": cap.settings.max_error,
        "cap": cap_state(total, cap),
        "would_file": cap.filed_share,
        "other_caps": [
            {"max_error": share, "filed": cap.filed_share_under(share)}
            for share in shares
            if not cap.lacking(share)
        ],
        "version": ledger.versions.at_work()["number"],
        "versions": [
            {"version": each["number"], "time": iso_time(each["time"]), "refused": each["refusal"]}
            for each in ledger.versions.kept()
        ],
        "weeks": [
            _week(week, ledger.tallies.by_class(week=week), cap.classes)
            for week in ledger.tallies.latest_weeks(_WEEKS)
        ],
        "classes": [
            {"class": cap.classes[number].name, "stopped": number in cap.stops}
            | {"max_error": cap.own_caps.get(number, cap.settings.max_error)}
            | _figures(tally)
            for number, tally in _largest_first(shown)
        ],
        "start": start.progress(ledger, site.versions, cap.lacking()),
        "new": [{"items": group.pop("rows")} | group for group in _new_groups(site)],
        "warnings": warnings(site, cap, by_class),
    }


def vital_signs(site: Site) -> dict[str, float]:
    """The few figures to alert on. They come without the search for what is new, which takes time."""
    cap, total = (
        site.policy.cap(),
        Tally.total((by_class := site.ledger.tallies.by_class()).values()),
    )
    return {
        "items": total.items,
        "pending": total.pending,
        "open_audits": total.open_audits,
        "misfiled": misfiled(total, cap.reporting == "moves")["estimate"] or 0.0,
        "max_error": cap.settings.max_error,
        "warnings": len(warnings(site, cap, by_class)),
    }


def misfiled(tally: Tally, only_moves: bool = False) -> dict[str, float | None]:
    """The errors as a share of what was filed. There is no estimate without a fair sample of answers."""
    filed = max(tally.filed, 1)
    low, high = (count / filed for count in controller.error_interval(tally))
    estimate = min(max(controller.error_count(tally) / filed, low), high)
    is_known = low == high or (
        tally.audits and not only_moves and tally.open_audits <= _OPEN * tally.audits
    )
    return {"estimate": estimate if is_known else None, "low": low, "high": high}


def _figures(tally: Tally) -> Status:
    counts = {name: getattr(tally, name) for name in _COUNTS.split()}
    return counts | {"filed": tally.filed + tally.copies, "misfiled": misfiled(tally)}


def _week(week: str, by_class: dict[int, Tally], classes: Classes) -> Status:
    own = [{"class": classes[n].name} | _figures(tally) for n, tally in _largest_first(by_class)]
    return {"week": week} | _figures(Tally.total(by_class.values())) | {"classes": own}


def _largest_first(by_class: dict[int, Tally]) -> list[tuple[int, Tally]]:
    return sorted(
        ((n, t) for n, t in by_class.items() if n != NO_CLASS), key=lambda pair: -pair[1].items
    )


def _new_groups(site: Site) -> list[Status]:
    """Possible new classes, among the latest items that were flagged and wait, or are of no class."""
    ledger, records = site.ledger, site.pipeline.records
    backend = site.versions.at_work().backend if ledger.note("pile") is not None else None
    if backend and not backend.detector.summary()["cutoff"]:
        return start.open_groups(ledger, backend, records)
    most = _STRANGE_TEXTS if ledger.note("kind") in ("text", "vectors") else _STRANGE_FILES
    strange = ledger.queries.strange(
        ledger.items.last() - _LATEST, ledger.classes.entered(NONE_OF_THESE), most
    )
    if len(examples := list(records.examples(strange).values())) < 2:
        return []
    try:
        with without_notices():
            return site.versions.at_work().backend.new_groups(examples)
    except NoneofError:  # Their files have all been moved, or cannot be read.
        return []
