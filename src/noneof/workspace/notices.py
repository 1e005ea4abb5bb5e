"""Tells the webhook of each new warning, and of items that have waited too long."""

import re
import time

from noneof.workspace.site import Site
from noneof.workspace.warnings import warnings

_HOUR_SECONDS = 3600


def announce(site: Site) -> None:
    if not (webhook := site.pipeline.webhook) or not (settings := site.settings.current().webhook):
        return
    store, name, own = (
        webhook.store,
        site.folder.name,
        {webhook.store.note("fault"), *webhook.warnings()},
    )
    # A warning whose figures have moved is still the same one.
    present = {re.sub(r"[\d.,]+", "", text): text for text in warnings(site) if text not in own}
    seconds = settings.remind_after_hours * _HOUR_SECONDS
    with store.writing():
        for key in present.keys() - set(store.note("warnings") or ()):
            webhook.announce("workspace.warning", {"workspace": name, "text": present[key]})
        store.set_note("warnings", sorted(present))
        is_due = not 0 <= time.time() - (store.note("reminded") or 0) < seconds
        if is_due and (count := site.ledger.items.waiting_since(time.time() - seconds)):
            text = f"{count:,} item(s) have waited for over {settings.remind_after_hours:g} hours."
            webhook.announce("items.waiting", {"workspace": name, "text": text, "items": count})
            store.set_note("reminded", time.time())
