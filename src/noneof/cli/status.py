import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.terminal import print_table
from noneof.support.output import interval, percent, printable

_CLASSES_SHOWN = 20
_GROUPS_SHOWN = 20


def status(
    folder: o.WorkspaceFolder,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    report: o.Report = None,
    items: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write every item to this .csv, .jsonl or .parquet."),
    ] = None,
    password: o.Password = None,
) -> None:
    """Say how much a workspace has filed and misfiled, and what needs attention."""
    from noneof import Workspace

    workspace = Workspace(folder, password=password)
    if items is not None:
        workspace.write(items)
    found = workspace.status(report=report)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    print_headline(found)
    if not found["items"]:
        print_forecast(found)
        return
    for name, own in found.get("fields", {"": found}).items():
        if name:
            print(printable(f"\nThe field {name}:"))
        _print_figures("week", own["weeks"])
        _print_figures("class", own["classes"][:_CLASSES_SHOWN])
        if (more := len(own["classes"]) - _CLASSES_SHOWN) > 0:
            print(f"--report and --json list the other {more:,} classes.")
        if caps := own["other_caps"]:
            shares = (f"{cap['filed']:.0%} under {100 * cap['max_error']:g}%" for cap in caps)
            print(f"\nOf the latest items, another cap would file at most: {', '.join(shares)}.")
    if found["rules"]:
        _print_figures("rule", found["rules"])
    print_groups(found)


def print_forecast(found: dict[str, Any]) -> None:
    for name, own in found.get("fields", {"": found}).items():
        _print_forecast(own, printable(name and f" for {name}"))


def _print_forecast(found: dict[str, Any], about: str) -> None:
    if not (forecast := found["forecast"]):
        return
    print(
        f"\nForecast{about}, from {forecast['rows']:,} of your rows that were judged as if they were new:"
    )
    rows = [
        [
            f"{100 * each['max_error']:g}%"
            + " (yours)" * (each["max_error"] == found["max_error"]),
            f"none until {n:,} more answers"
            if (n := each["answers_needed"])
            else f"{each['filed']:.0%}",
            str(each["questions"]),
        ]
        for each in forecast["caps"]
    ]
    print_table(["cap", "filed", "questions and audits per 100 items"], rows)
    if not forecast["answers_needed"] and round(forecast["high"], 2):
        print(
            f"Under your cap, expect {forecast['low']:.0%} to {forecast['high']:.0%} to be filed.\n"
        )


def print_groups(found: dict[str, Any]) -> None:
    if groups := found["new"][:_GROUPS_SHOWN]:
        print()
        rows = [[str(g["items"]), ", ".join(g["key_words"]), g["typical"][0][:60]] for g in groups]
        print_table(["group of", "key words", "typical item"], rows)
        print(f"The page that `noneof run` serves lets you name these {len(found['new'])} groups.")


def print_headline(found: dict[str, Any]) -> None:
    unreadable = f", {found['unreadable']:,} could not be read" if found["unreadable"] else ""
    whole = " in every field" * (len(found.get("fields", ())) > 1)
    print(
        f"{found['items']:,} items came, {found['filed']:,} were filed{whole}{unreadable}, and "
        f"{found['pending']:,} wait for a person."
    )
    for name, own in found.get("fields", {"": found}).items():
        if own["filed"]:
            about = printable(name and f"{name}: {own['filed']:,} filed. ")
            what = "Wrong tags" if "tags" in own else "Misfiled"
            missed = f" Tags missed: {interval(own['missed'])}." if "tags" in own else ""
            print(
                f"{about}{what}: {interval(own['misfiled'])}. "
                f"The cap of {percent(own['max_error'])} is {own['cap']}.{missed}"
            )
    if found["filed"]:
        print(f"Nobody had to touch {found['untouched'] / found['items']:.0%} of the items.")
    if (start := found["start"]) and not found["filed"]:
        print(
            f"Accuracy: {interval(start['accuracy'])}, going by {start['random_answers']:,} random "
            f"answers. {found['would_file']:.0%} would be filed now."
            + " More answers change little."
            * (not start["answers_help"] and not start["answers_left"])
        )
    saved = ", ".join(str(each["version"]) for each in found["versions"])
    print(f"Version {found['version']} is at work. Saved versions: {saved}.")
    for each in (each for each in found["connectors"] if each["undelivered"]):
        print(printable(f"{each['name']} has yet to get {each['undelivered']:,} change(s)."))
    for warning in found["warnings"]:
        print(printable(f"Warning: {warning}"))


def _print_figures(key: str, rows: list[dict[str, Any]]) -> None:
    print()
    cells = []
    for row in rows:
        counts = (f"{row[name]:,}" for name in ("items", "filed", "pending"))
        cells.append([str(row[key]), *counts, interval(row["misfiled"]) if row["filed"] else ""])
    print_table([key, "came", "filed", "waits", "misfiled"], cells)
