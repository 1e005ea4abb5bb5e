"""What the page and the reports share."""

import ipaddress
import socket
from importlib.resources import files


def style() -> str:
    return (files("noneof.support") / "style.css").read_text("utf-8")


def address(host: str, port: int) -> str:
    """A server that listens everywhere is reached by its machine's name."""
    host = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
