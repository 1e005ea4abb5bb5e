from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.cli.status import print_headline


@o.shares(*o.RUNNING)
def run(
    folder: o.WorkspaceFolder,
    once: Annotated[bool, Option("--once", help="Do one round, and serve nothing.")] = False,
    host: o.Host = "127.0.0.1",
    port: o.Port = 8000,
    **shared: Any,
) -> None:
    """Watch a workspace's inbox, serve its page and API, and learn from the answers."""
    from noneof import Workspace

    workspace = Workspace(folder, **shared)
    workspace.run(once=once, host=host, port=port)
    if once:
        print_headline(workspace.status())
