"""What the service's page, the review page and the reports share."""

import ipaddress
from importlib.resources import files
from importlib.resources.abc import Traversable

POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src 'self' data: blob:; media-src 'self'"
)


def style() -> str:
    return (files("noneof.support") / "style.css").read_text("utf-8")


def styled(page: Traversable) -> bytes:
    return page.read_text("utf-8").replace("/* shared style */", style()).encode()


def address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
