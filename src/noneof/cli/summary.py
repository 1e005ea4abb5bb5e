"""What the commands that make a detector say about it."""

from pathlib import Path
from typing import Any

from noneof.support.output import percent, printable


def print_summary(summary: dict[str, Any], out: Path, *, methods: bool = False) -> None:
    """The `methods` are news only after `fit`."""
    how = {"split": "held-out rows", "cv+": "rows, by CV+", "fresh rows": "fresh rows"}
    sure = f", with probability {summary['guarantee']:g}" if summary["guarantee"] else ""
    lines = [
        f"Fitted on {summary['rows']:,} rows of {summary['kind']} in {len(summary['classes'])} class(es).",
        f"Calibrated on {summary['calibration_rows']:,} {how[summary['calibration']]} "
        f"to {100 * summary['false_alarm']:g}% false alarms{sure}.",
    ]
    lines += _methods(summary) if methods else []
    if summary["accuracy"] is not None:
        lines.append(
            f"Expect about {summary['accuracy']:.0%} of known inputs to get the right class. "
            "`fit --doubts` lists the labels that seem wrong."
        )
    lines += [_field(name, own) for name, own in summary.get("fields", {}).items()]
    if cap := summary["max_error"]:
        caps = [f"{100 * cap['overall']:g}% of all"] if cap["overall"] else []
        caps += [f"{100 * share:g}% of {name!r}" for name, share in cap["by_class"].items()]
        lines.append(f"It files {percent(cap['filed'])} of such traffic without review.")
        if learned := cap["learned_rows"]:
            lines.append(
                f"The errors among those are estimated at no more than {' and '.join(caps)}. That is "
                f"not guaranteed, since {learned:,} row(s) of the cap's sample were learned, and count "
                "as they were judged before. Run `calibrate --max-error` on fresh rows."
            )
        else:
            lines[-1] += (
                f" With probability {cap['guarantee']:g}, the errors among those are at most "
                f"{' and '.join(caps)}."
            )
    if expected := summary["expected"]:
        lines.append(
            f"Expect it to catch about {expected['unknowns_caught']:.0%} of a new class like these "
            f"(AUROC {percent(expected['auroc'])}), going by known classes held out in turn."
        )
    elif len(summary["classes"]) < 3:
        lines.append("Estimating detection takes three classes. Try `noneof evaluate --unknown`.")
    if summary["calibration_rows"] * summary["false_alarm"] < 2:
        lines.append("With so few rows, only the strangest inputs are flagged. More examples help.")
    if marked := summary["marked_unknown"]:
        lines.append(
            f"It catches {percent(marked['unknowns_caught'])} of the {marked['rows']:,} rows marked "
            f"unknown (AUROC {percent(marked['auroc'])}), each judged without itself."
        )
    print("\n".join(map(printable, [*lines, f"Saved to {out}"])))


def _field(name: str, own: dict[str, Any]) -> str:
    if "tags" in own:
        return f"The field {name} has {len(own['tags'])} tags, from {own['rows']:,} rows."
    right = "" if own["accuracy"] is None else f", and is right for about {own['accuracy']:.0%}"
    pairs = f" Its classes go with those of {' and '.join(own['goes_with'])}." * bool(
        own["goes_with"]
    )
    return f"The field {name} has {len(own['classes'])} classes, from {own['rows']:,} rows{right}.{pairs}"


def _methods(summary: dict[str, Any]) -> list[str]:
    models = dict.fromkeys(view["model"] for view in summary["views"])
    lines = [f"Model: {', '.join(summary['models']) or 'none'}."]
    for number, view in enumerate(summary["views"], start=1):
        stages = [f"{stage} {view[stage]['name']}" for stage in ("passes", "pooling", "scorer")]
        own = [view["model"]] * (len(models) > 1) + (view["modalities"] or [])
        seen = f" ({', '.join(own)})" if own else ""
        weight = f", weight {view['weight']:.0%}" if len(summary["views"]) > 1 else ""
        lines.append(f"View {number}{seen}: {', '.join(stages)}{weight}.")
        lines += [f"  {line}" for line in _choices(view)]
    if summary["ignore"]:
        lines.append(f"It ignores: {', '.join(summary['ignore'])}.")
    elif summary["kind"] == "text":
        lines.append("It reads texts as they are, greetings and typos included.")
    if families := summary["families"]:
        lines.append(
            f"Found {families['count']:,} families of near copies, with {families['rows']:,} rows. "
            "Each stays on one side of the split, so that the rate holds for new templates."
        )
    return lines


def _choices(view: dict[str, Any]) -> list[str]:
    lines = []
    if training := view["training"]:
        chosen = training["chosen"]
        lines.append(
            f"Fine-tuned: kept epoch {chosen['epoch']} of {len(training['epochs'])}, with validation "
            f"accuracy {percent(chosen['accuracy'])} and silhouette {chosen['silhouette']:.2f}."
        )
    if "folded" in view:
        done = "Folded the masks into one pass" if view["folded"] else "Kept a pass for each mask"
        if (agreement := view["correlation"]) is not None:
            done += f": folded and unfolded scores correlate at {agreement:.4f}"
        lines.append(f"{done}.")
    return lines
