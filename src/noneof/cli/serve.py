import logging
import os
import socket
from functools import partial
from typing import Annotated, Any

from typer import Option

from noneof.cli import options as o
from noneof.errors import NoneofError, log, require
from noneof.support.web import address, is_loopback


@o.shares("password", "device")
def serve(
    folder: o.DetectorFolder,
    host: Annotated[
        str, Option(help="Any address but loopback needs NONEOF_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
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
    require("serve", "fastapi", "uvicorn", "prometheus_client", "python_multipart")
    from noneof.server.admission import Access
    from noneof.server.app import create_app
    from noneof.server.process import Server

    key = os.environ.get("NONEOF_API_KEY") or None
    if not (key or no_auth or is_loopback(host)):
        raise NoneofError(f"Others could reach {host}. Set NONEOF_API_KEY, or pass --no-auth.")
    # Without the cache, nothing of what clients send stays on disk.
    load = partial(o.load, folder, shared | {"cache": False})
    app = create_app(load(), Access(key, not no_auth, max_bytes, max_batch, max_queue))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise NoneofError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port."
        ) from None
    # Small answers would otherwise wait for the client's delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info(f"Serving on {address(host, listener.getsockname()[1])}")
    log.setLevel(logging.ERROR)
    Server(app, load).run([listener])
