import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from noneof.cli import options as o
from noneof.cli.fit import fit
from noneof.cli.predict import predict
from noneof.cli.run import run
from noneof.cli.sort import sort
from noneof.cli.status import status
from noneof.errors import NoneofError, require_full_build


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to leave the files.")] = Path(
        "noneof-demo"
    ),
    documents: Annotated[
        bool, Option("--documents", help="Sort an inbox of PDFs and scans, not messages.")
    ] = False,
    workspace: Annotated[
        bool, Option("--workspace", help="Open a workspace that has been at work on the messages.")
    ] = False,
    port: o.Port = 8000,
) -> None:
    """Fit on a small model-written sample, and show known and unknown verdicts."""
    require_full_build("`demo`")
    from noneof.demo import write_documents, write_messages, write_workspace

    if workspace:
        if documents:
            raise NoneofError("The workspace's demo is of messages. Drop --documents.")
        folder = write_workspace(out / "workspace")
        _show("status", folder)
        status(folder)
        print(f"\nAnswer on the page, and put .txt files or mails into {folder / 'inbox'}.")
        _show("run", folder)
        run(folder, port=port)
        return
    folder = out / ("documents" if documents else "messages")
    data, inbox = write_documents(folder) if documents else write_messages(folder)
    detector = folder / "detector"
    _show("fit", data, "--out", detector)
    fit(data, detector)
    if documents:
        _show("sort", detector, inbox, "--into", folder / "sorted")
        sort(detector, inbox, folder / "sorted")
    else:
        _show("predict", detector, inbox)
        predict(detector, [inbox])
    print(f"\nThe files are in {folder}. Change them, and run these commands again.")


def _show(*arguments: object) -> None:
    print(f"\n$ noneof {shlex.join(map(str, arguments))}", flush=True)
