"""What a manager wants to know, from the ledger's sums. It never reads all the items."""

from collections.abc import Iterator
from typing import Any

from noneof.errors import NoneofError, listed, without_notices
from noneof.inputs.labels import NONE_OF_THESE
from noneof.workspace import forgetting
from noneof.workspace.learning import start
from noneof.workspace.ledger.classes import Classes
from noneof.workspace.ledger.decisions import iso_time
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.tallies import NO_CLASS, Tally
from noneof.workspace.policy import controller
from noneof.workspace.policy.cap import Cap
from noneof.workspace.site import Site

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


def status(site: Site) -> Status:
    ledger, cap = site.ledger, site.policy.cap()
    total = Tally.total((by_class := ledger.tallies.by_class()).values())
    shown = dict.fromkeys((each.number for each in cap.classes.active()), Tally()) | by_class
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
        "start": start.progress(ledger, site.versions),
        "new": [{"items": group.pop("rows")} | group for group in _new_groups(site)],
        "warnings": _warnings(site, cap, by_class),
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
        "misfiled": misfiled(total)["estimate"] or 0.0,
        "max_error": cap.settings.max_error,
        "warnings": len(_warnings(site, cap, by_class)),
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


def _cap_state(total: Tally, cap: Cap) -> str:
    most = min(_OF_THE_MOST_OPEN * cap.settings.max_open_audits, max(total.audits, _FEW_OPEN))
    if controller.is_passed(total):
        return "passed"
    if total.open_audits > most or (total.filed and not total.audits):
        return "unchecked"
    return "in doubt" if controller.error_count(total) > total.allowed_errors else "kept"


def _warnings(site: Site, cap: Cap, by_class: dict[int, Tally]) -> list[str]:
    return [
        *_about_the_cap(by_class, cap, start.progress(site.ledger, site.versions)),
        *_about_classes(cap),
        *_about_learning(site.ledger),
        *_about_connectors(site),
        *_about_texts(site.ledger, cap),
        *filter(None, [site.settings.fault]),
    ]


def _about_the_cap(by_class: dict[int, Tally], cap: Cap, progress: Status | None) -> Iterator[str]:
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
        cap.classes.name(n) for n in cap.own_caps if controller.is_passed(by_class.get(n, Tally()))
    ]:
        yield f"The cap of {listed(passed)} is passed. Less is filed there until that is made up for."
    if foreign := [n for n in cap.settings.max_error_by_class if not cap.classes.find(n)]:
        yield f"workspace.toml caps {listed(foreign)}, but there is no such class. Check the name."


def _about_classes(cap: Cap) -> Iterator[str]:
    if names := [cap.classes.name(number) for number in cap.unlearning]:
        yield f"{listed(names)} is not filed until the next version has unlearned an answer that was undone."
    for number, stop in cap.stops.items():
        name = cap.classes.name(number)
        why = (
            f"{name!r} is not being filed: {stop.wrong} of its last {stop.answers} answers "
            "named something else."
        )
        if (new := cap.classes.name(stop.renamed_to)) is None:
            yield f"{why} It starts again once it is right."
        else:
            yield f'{why} If it is now called {new!r}, run `noneof update` with --rename "{name}={new}".'


def _about_learning(ledger: Ledger) -> Iterator[str]:
    at_work, latest = ledger.versions.at_work()["number"], ledger.versions.kept()[-1]
    if ledger.note("paused"):
        yield f"Learning is paused, since version {at_work} was chosen. `noneof update` resumes it."
    elif latest["refusal"] and latest["number"] != at_work:
        yield (
            f"Version {latest['number']} was not put to work: {latest['refusal']}. Check the latest "
            f"answers, or run `noneof update` with --version {latest['number']}."
        )
    if fault := ledger.note("fault"):
        yield f"The last round of learning failed. {fault}"


def _about_connectors(site: Site) -> Iterator[str]:
    connectors = site.pipeline.home, *site.pipeline.others
    yield from dict.fromkeys(filter(None, (each.store.note("fault") for each in connectors)))
    for old, new in (pair for each in connectors for pair in each.renamed().items()):
        yield (
            f"The folder of {old!r} was emptied into that of {new!r}, and its files now go there. To "
            f'merge the two, run `noneof update` with --rename "{old}={new}".'
        )


def _about_texts(ledger: Ledger, cap: Cap) -> Iterator[str]:
    if ledger.note(forgetting.UNFINISHED):
        yield "Forgotten texts stay in the ledger's log while another program reads it. Close that."
    days = cap.settings.keep_days
    if days is not None and ledger.items.keeps_any_before(forgetting.oldest_kept(days)):
        yield f"Some items have waited over {days:g} days. Their texts are kept until they are answered."
