from typing import Annotated

from typer import Argument, Option

from noneof.cli import options as o
from noneof.cli.terminal import print_table
from noneof.errors import NoneofError, log


def key(
    folder: o.WorkspaceFolder,
    name: Annotated[
        str | None, Argument(help="A person or a program. Without one, all are listed.")
    ] = None,
    role: Annotated[
        str | None, Option(help="clerk, manager, program or proxy. Default: clerk.")
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="Make their key stop working.")] = False,
) -> None:
    """Make, list or revoke the keys for a workspace's page and API."""
    from noneof import Workspace

    workspace = Workspace(folder)
    if name is None and (role or revoke):
        raise NoneofError("Whose key? Give a name after the workspace.")
    if name is None:
        print_table(
            ["name", "role", "made"], [list(each.values()) for each in workspace.key_holders()]
        )
    elif revoke:
        workspace.revoke_key(name)
    else:
        print(workspace.make_key(name, role or "clerk"))
        log.info("This key cannot be shown again.")
