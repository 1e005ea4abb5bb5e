"""What other caps and rules would have done to the latest items."""

from collections import Counter
from typing import Any

from noneof.workspace.ledger.classes import members
from noneof.workspace.ledger.items import context_of
from noneof.workspace.ledger.standing import FILED
from noneof.workspace.policy.cap import TRAFFIC, Cap
from noneof.workspace.rules import Text
from noneof.workspace.settings import WorkspaceSettings
from noneof.workspace.site import Site


def preview(site: Site, settings: WorkspaceSettings) -> dict[str, Any]:
    """For each field the share that its cap files, and for each rule the items that it fits."""
    ledger, classes = site.ledger, site.ledger.classes.now()
    items = list(ledger.items.latest(TRAFFIC, ledger.items.last() + 1))
    standings = ledger.decisions.standings(item["number"] for item in items)
    counts = [Counter[str](items=0, were_filed=0, had_another_label=0) for _ in settings.rules]
    for item in items:
        text, context = Text(item["text"], item["words"], item["covering"]), context_of(item)
        fitting = (n for n, rule in enumerate(settings.rules) if rule.fits(text, context))
        if (position := next(fitting, None)) is not None:
            own, differs = standings[item["number"]], False
            for name, value in settings.rules[position].values.items():
                field = classes.field(name)
                ruled = classes.labelling(value if isinstance(value, list) else [value], field)
                differs |= bool(label := own[field - 1].label) and members(label) != members(ruled)
            was_filed = any(each.outcome in FILED for each in own)
            counts[position].update(items=1, were_filed=was_filed, had_another_label=differs)
    shares = {
        name: {
            "now": Cap(ledger, site.settings.current(), field).filed_share,
            "then": Cap(ledger, settings, field).filed_share,
        }
        for field, name in classes.fields.items()
    }
    rules = [
        {"rule": rule.title, "doubt": site.policy.doubt_about(rule), **own}
        for rule, own in zip(settings.rules, counts, strict=True)
    ]
    return {"items": len(items), "filed": shares, "rules": rules}
