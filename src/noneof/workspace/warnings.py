"""What `status` says of the cap, and all that needs someone's attention, each with its remedy."""

from collections.abc import Iterator

from noneof.errors import listed
from noneof.workspace import forgetting
from noneof.workspace.learning import start
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.tallies import Tally
from noneof.workspace.policy import controller
from noneof.workspace.policy.cap import Cap
from noneof.workspace.site import Site

# The cap is unchecked once this share of the most audits is open, or more than have been answered.
_OF_THE_MOST_OPEN = 0.25
_FEW = 10
_LATEST_ITEMS = 1000


def cap_state(total: Tally, cap: Cap) -> str:
    """It is "kept" or "exceeded" only if the whole interval says so."""
    if controller.is_exceeded(total):
        return "exceeded"
    if controller.is_kept(total):
        return "kept"
    if total.audits < _FEW or _is_behind(total, cap) or cap.reporting == "moves":
        return "unchecked"
    return "in doubt" if controller.error_count(total) > total.allowed_errors else "on course"


def _is_behind(total: Tally, cap: Cap) -> bool:
    most = min(_OF_THE_MOST_OPEN * cap.settings.max_open_audits, max(total.audits, _FEW))
    return total.open_audits > most


def warnings(site: Site) -> list[str]:
    fields = site.ledger.classes.now().fields
    return [
        *(
            f"{name}: {warning}" if len(fields) > 1 else warning
            for number, name in fields.items()
            for warning in _about_a_field(site, site.policy.cap(number))
        ),
        *_about_settings(site),
        *_about_learning(site.ledger),
        *_about_connectors(site),
        *_about_texts(site.ledger, site.settings.current().keep_days),
        *filter(None, [site.settings.fault]),
    ]


def _about_a_field(site: Site, cap: Cap) -> Iterator[str]:
    yield from _about_the_cap(site.ledger.tallies.by_class(cap.field), cap)
    yield from _about_the_start(site, cap)
    yield from _about_people(cap)
    yield from _about_classes(cap)
    in_force = {rule.title for rule in cap.settings.rules}
    for title, tally in site.ledger.tallies.by_rule(cap.field).items():
        if title in in_force and controller.is_exceeded(tally):
            yield f"The rule {title!r} misfiles more than the cap allows. Narrow it, or remove it."


def _about_settings(site: Site) -> Iterator[str]:
    settings, classes = site.settings.current(), site.ledger.classes.now()
    if foreign := [
        n
        for n in settings.max_error_by_class
        if not any(classes.find(n, f) for f in classes.fields)
    ]:
        yield f"workspace.toml caps {listed(foreign)}, but there is no such class. Check the name."
    uses_context = any(rule.context for rule in settings.rules)
    brought = site.ledger.items.context_names(_LATEST_ITEMS) if uses_context else None
    for position, rule in enumerate(settings.rules):
        if brought is not None and (lacking := rule.context_besides(brought)):
            others = f"They have {listed(sorted(brought))}" if brought else "They have no context"
            yield (
                f"The rule on line {site.settings.line_of(position)} of workspace.toml fits none "
                f"of the latest items, since none has {listed(lacking)}. {others}. Check the name."
            )
        if doubt := site.policy.doubt_about(rule):
            yield (
                f"The rule on line {site.settings.line_of(position)} of workspace.toml holds its items for "
                f"a person, since {doubt}. Correct its label, or start that class with an answer."
            )


def _about_the_cap(by_class: dict[int, Tally], cap: Cap) -> Iterator[str]:
    total = Tally.total(by_class.values())
    state, most = cap_state(total, cap), cap.settings.max_open_audits
    if state == "exceeded":
        yield "The cap is exceeded. Less is filed until that is made up for."
    elif state == "in doubt":
        yield "The estimate is above the cap, though that may be chance. Less is filed for now."
    if total.open_audits >= most:
        yield (
            f"The cap is unchecked, and filing has stopped: {most:,} audits are open. "
            "Answer them on the page."
        )
    elif state == "unchecked" and _is_behind(total, cap):
        yield (
            f"The cap is unchecked: {total.open_audits:,} audit(s) are open, and {total.audits:,} "
            f"answered. Answer them on the page; filing stops at {most:,}."
        )
    exceeded = (n for n in cap.own_caps if controller.is_exceeded(by_class.get(n, Tally())))
    if names := list(map(cap.classes.name, exceeded)):
        yield f"The cap of {listed(names)} is exceeded. Less is filed there until that is made up for."


def _about_the_start(site: Site, cap: Cap) -> Iterator[str]:
    if lacking := cap.lacking():
        progress = start.progress(site.ledger, site.versions, lacking)
        left = progress["answers_left"] if progress else lacking
        yield f"Nothing is filed yet. It takes about {left:,} more answers in all."


def _about_people(cap: Cap) -> Iterator[str]:
    if cap.reporting == "moves":
        yield (
            "Answers come only for filed items that were wrong, which cannot show how many are right. "
            "Post where every item ended up, also when its label stayed, or answer the audits."
        )
    for person, trust in cap.trusting.items():
        yield (
            f"{'Whoever answers without a name' if person is None else repr(person)} takes the marked "
            f"class in {1 - trust.marked:.0%} of their answers, but names it in {1 - trust.blind:.0%} "
            "when nothing is marked. Those agreeing answers teach nothing. Read each item first."
        )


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
    connectors = site.pipeline.connectors
    yield from dict.fromkeys(filter(None, (each.store.note("fault") for each in connectors)))
    yield from (warning for each in connectors for warning in each.warnings())
    for old, new, _ in (
        renaming for each in connectors if each.has_files for renaming in each.renamed()
    ):
        yield (
            f"The folder of {old!r} was emptied into that of {new!r}, and its files now go there. To "
            f'merge the two, run `noneof update` with --rename "{old}={new}".'
        )


def _about_texts(ledger: Ledger, days: float | None) -> Iterator[str]:
    if ledger.note(forgetting.UNFINISHED):
        yield "Forgotten texts stay in the ledger's log while another program reads it. Close that."
    if days is not None and ledger.items.keeps_any_before(forgetting.oldest_kept(days)):
        yield f"Some items have waited over {days:g} days. Their texts are kept until they are answered."
