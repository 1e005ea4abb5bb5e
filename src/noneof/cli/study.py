from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noneof.cli import options as o
from noneof.errors import log, require, require_torch


def study(
    config: Annotated[
        Path,
        Argument(metavar="CONFIG", help="A TOML file, or a shipped study such as sabah-depth."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For results. A killed study resumes here.")],
    profile: Annotated[
        str | None, Option(help="One of the config's profiles, such as cpu.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Where the config's data paths start.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything and state the cost.")
    ] = False,
    device: o.Device = "auto",
) -> None:
    """Compare methods over tasks and seeds, and write tables and figures."""
    require_torch("`study`")
    require("torch", "matplotlib", what="`study`")
    from noneof.study.runner import Runner

    runner = Runner(config, out, profile, data)
    if dry_run:
        print(runner.cost())
        return
    log.info(str(runner.cost()))
    runner.run(device=device)
    print((out / "table.md").read_text("utf-8"), end="")
