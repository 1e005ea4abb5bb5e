"""What the history says of the work to come: the share that is filed, and the questions that are left."""

from typing import Any

import numpy as np

from noneof.support.arrays import Array
from noneof.support.binomial import exact_interval
from noneof.workspace.ledger import history
from noneof.workspace.ledger.classes import FIRST_FIELD
from noneof.workspace.ledger.ledger import Ledger
from noneof.workspace.ledger.tallies import Tally
from noneof.workspace.policy import controller
from noneof.workspace.policy.controller import ErrorCurve
from noneof.workspace.settings import WorkspaceSettings

OTHER_CAPS = (0.01, 0.02, 0.05, 0.1, 0.2)
_RESAMPLES = 40
_DEVIATIONS = 1.96


def forecast(
    ledger: Ledger, settings: WorkspaceSettings, field: int = FIRST_FIELD
) -> dict[str, Any] | None:
    """None without a history. It is kept in the ledger until the cap or the audits are changed."""
    kept, key = ledger.note(f"forecast {field}"), [settings.max_error, settings.audit]
    if kept and kept["for"] == key:
        return dict(kept["forecast"])
    if not (rows := history.remaining(ledger, ledger.classes.now(), field, 0)):
        return None
    played = np.array(
        [(np.nan if e.risk is None else e.risk, len(e.closest), len(e.wrong)) for e in rows]
    )
    rng, caps = np.random.default_rng(0), sorted({*OTHER_CAPS, settings.max_error})
    by_cap = {cap: _work(played, cap, settings.audit) for cap in caps}
    resampled = (np.sort(rng.integers(len(rows), size=len(rows))) for _ in range(_RESAMPLES))
    spread = np.std(
        [_work(played[each], settings.max_error, settings.audit)["filed"] for each in resampled]
    )
    own = by_cap[settings.max_error]
    low, high = np.clip(own["filed"] + _DEVIATIONS * spread * np.array([-1, 1]), 0, 1).tolist()
    # Few rows that all fared alike show no spread.
    least, most = exact_interval(round(own["filed"] * len(rows)), len(rows))
    low, high = (low, high) if own["answers_needed"] else (min(low, least), max(high, most))
    found = own | {"low": low, "high": high, "rows": len(rows), "caps": list(by_cap.values())}
    ledger.set_note(f"forecast {field}", {"for": key, "forecast": found})
    return found


def _work(played: Array, max_error: float, audit: float) -> dict[str, Any]:
    """The share that is filed under this cap, and a person's questions for every 100 items."""
    risks, sizes, errors = played[~np.isnan(played[:, 0])].T
    # The cap goes by each tag that is put.
    each = np.repeat(risks, sizes := sizes.astype(int))
    wrong = np.arange(len(each)) < np.repeat(sizes.cumsum() - sizes + errors, sizes)
    lacking = max(controller.answers_needed(max_error) - len(each), 0)
    limit = ErrorCurve.of(each, wrong, max_error).limit(each, controller.aim(max_error, Tally()))
    filed = 0.0 if lacking else float(np.sum(risks <= limit) / len(played))
    # An audit that finds an error takes a second look.
    misfiled = 0.0 if lacking else float(np.sum(errors[risks <= limit] > 0) / len(played))
    questions = round(100 * (1 - filed + audit * (filed + misfiled)))
    return {
        "max_error": max_error,
        "filed": filed,
        "questions": questions,
        "answers_needed": lacking,
    }
