from typing import Annotated

from typer import Option

from noneof.cli import options as o
from noneof.cli.status import print_headline


def run(
    folder: o.WorkspaceFolder,
    once: Annotated[bool, Option("--once", help="Do one round, and serve nothing.")] = False,
    host: o.Host = "127.0.0.1",
    port: o.Port = 8000,
    no_auth: o.NoAuth = False,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Watch a workspace's inbox, serve its page and API, and learn from the answers."""
    options = locals()
    from noneof import Workspace

    workspace = Workspace(folder, **o.running(options))
    workspace.run(once=once, host=host, port=port, no_auth=no_auth)
    if once:
        print_headline(workspace.status())
