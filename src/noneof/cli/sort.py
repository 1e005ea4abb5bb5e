from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noneof.cli import options as o
from noneof.cli.terminal import print_table
from noneof.errors import log


def sort(
    folder: o.DetectorFolder,
    inbox: Annotated[Path, Argument(metavar="INBOX", help="A folder, or imaps://user@host/INBOX.")],
    into: Annotated[Path, Option(metavar="FOLDER", help="Gets a subfolder for each class.")],
    move: o.Move = False,
    split: o.Split = False,
    watch: Annotated[bool, Option("--watch", help="Go on with files as they arrive.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only tell where each would go.")] = False,
    settle: Annotated[
        float, Option(metavar="SECONDS", help="How long a file must stay the same to be taken.")
    ] = 3.0,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Copy each file of an inbox to its class's folder, or to _review."""
    options = locals()
    detector = o.load(folder, options)
    rows = detector.sort(
        inbox, into, move=move, split=split, watch=watch, dry_run=dry_run, settle=settle
    )
    if not rows:
        log.info(f"There is nothing new in {inbox}.")
        return
    cells = [[_name(row["source"], inbox), row["filed_as"], row["error"] or ""] for row in rows]
    print_table(["file", "would go to" if dry_run else "filed as", "note"], cells)
    counts = Counter(row["filed_as"].partition("/")[0] for row in rows)
    log.info(", ".join(f"{count:,} in {name}" for name, count in counts.most_common()))


def _name(source: str, inbox: Path) -> str:
    path = Path(source)
    return str(path.relative_to(inbox)) if path.is_relative_to(inbox) else path.name
