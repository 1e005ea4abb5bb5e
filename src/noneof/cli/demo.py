import shlex
import shutil
from pathlib import Path
from typing import Annotated

from typer import Option

from noneof.cli import options as o
from noneof.cli.fit import fit
from noneof.cli.init import init
from noneof.cli.predict import predict
from noneof.cli.run import run
from noneof.cli.sort import sort
from noneof.cli.status import status
from noneof.errors import NoneofError


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to leave the files.")] = Path(
        "noneof-demo"
    ),
    documents: Annotated[
        bool, Option("--documents", help="Sort an inbox of PDFs and scans, not messages.")
    ] = False,
    workspace: Annotated[
        bool, Option("--workspace", help="Then serve the workspace's page.")
    ] = False,
    port: o.Port = 8000,
) -> None:
    """Run a small workspace on model-written messages, from its history to its status."""
    from noneof.demo import write_documents, write_messages
    from noneof.inputs.folders import is_workspace

    if documents and workspace:
        raise NoneofError("The workspace's demo is of messages. Drop --documents.")
    folder = out / ("documents" if documents else "messages")
    if documents:
        (data, inbox), detector = write_documents(folder), folder / "detector"
        _show("fit", data, "--out", detector)
        fit(data, detector)
        _show("sort", detector, inbox, "--into", folder / "sorted")
        sort(detector, inbox, folder / "sorted")
    else:
        (data, new), desk = write_messages(folder), folder / "workspace"
        if not is_workspace(desk):
            _show("init", desk, "--data", data, "--inbox", desk / "inbox")
            init(desk, data, inbox=desk / "inbox")
        shutil.copy(new, desk / "inbox")
        _show("predict", desk, new)
        predict(desk, [new])
        _show("run", desk, "--once")
        run(desk, once=True)
        _show("status", desk)
        status(desk)
    print(f"\nThe files are in {folder}. Change them, and run these commands again.")
    if workspace:
        _show("run", desk)
        run(desk, port=port)


def _show(*arguments: object) -> None:
    print(f"\n$ noneof {shlex.join(map(str, arguments))}", flush=True)
