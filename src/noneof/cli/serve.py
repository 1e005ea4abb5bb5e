import logging
from functools import partial
from typing import Annotated

from typer import Option

from noneof.cli import options as o
from noneof.errors import log
from noneof.inputs.folders import is_workspace


def serve(
    folder: o.DetectorFolder,
    host: o.Host = "127.0.0.1",
    port: o.Port = 8000,
    no_auth: o.NoAuth = False,
    max_bytes: Annotated[int, Option(min=1, help="The largest body of a request.")] = 20_000_000,
    max_batch: Annotated[int, Option(min=1, help="The most inputs in a request.")] = 256,
    max_queue: Annotated[
        int, Option(min=1, help="The most texts waiting; a file counts as 32.")
    ] = 2048,
    password: o.Password = None,
    device: o.Device = "auto",
) -> None:
    """Serve a detector over HTTP, with a page to try it on."""
    options = locals()
    from noneof import Workspace
    from noneof.web.app import create_app
    from noneof.web.process import Server, access_to, link_to, listen

    access = access_to(host, no_auth, max_bytes=max_bytes, max_batch=max_batch, max_queue=max_queue)
    # Without the cache, nothing of what clients send stays on disk.
    load = partial(o.load, folder, options | {"cache": False})
    workspace = (
        Workspace(folder, cache=False, **o.running(options)) if is_workspace(folder) else None
    )
    app, listener = create_app(load(), access, workspace=workspace), listen(host, port)
    log.info(f"Serving on {link_to(host, listener)}")
    log.setLevel(logging.ERROR)
    Server(app, load).run([listener])
