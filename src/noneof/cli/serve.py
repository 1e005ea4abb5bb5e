import logging
from functools import partial
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.errors import log


@o.shares("password", "device")
def serve(
    folder: o.DetectorFolder,
    host: o.Host = "127.0.0.1",
    port: o.Port = 8000,
    no_auth: Annotated[
        bool, Option("--no-auth", help="Allow any address and host name with no key.")
    ] = False,
    max_bytes: Annotated[int, Option(min=1, help="The largest body of a request.")] = 20_000_000,
    max_batch: Annotated[int, Option(min=1, help="The most inputs in a request.")] = 256,
    max_queue: Annotated[
        int, Option(min=1, help="The most texts waiting; a file counts as 32.")
    ] = 2048,
    **shared: Any,
) -> None:
    """Serve a detector over HTTP, with a page to try it on."""
    from noneof.web.app import create_app
    from noneof.web.process import Server, access_to, announce, listen

    access = access_to(host, no_auth, max_bytes=max_bytes, max_batch=max_batch, max_queue=max_queue)
    # Without the cache, nothing of what clients send stays on disk.
    load = partial(o.load, folder, shared | {"cache": False})
    app, listener = create_app(load(), access), listen(host, port)
    announce(host, listener)
    log.setLevel(logging.ERROR)
    Server(app, load).run([listener])
