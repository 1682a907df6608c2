"""Who may open a dashboard that is not shared: this machine's own browser, and whoever has signed in to Panel."""

import ipaddress
from collections.abc import Mapping
from typing import Any, NamedTuple

import jinja2
import panel as pn
from tornado.httputil import parse_cookie, split_host_and_port
from tornado.web import decode_signed_value

from gradiator_app.sharing.people import OWNER, Person
from gradiator_app.widgets import static

HOW_TO_SHARE = "To let a class in, start it with: gradiator --share"
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class Refusal(Exception):
    """Why a visitor is turned away."""

    title, status, asks_for_code = "This dashboard is private", 403, False

    def page(self) -> str:
        return str(jinja2.Template(static("refusal.html"), autoescape=True).render(refusal=self))


class Visit(NamedTuple):
    """A request for the page or its websocket."""

    peer: str
    headers: Mapping[str, str]  # by their names in lower case
    arguments: Mapping[str, str]

    @classmethod
    def of(cls, request: Any) -> Visit:
        """From Tornado's request, or from the stand-in for it that Bokeh gives a session."""
        headers = {name.lower(): value for name, value in request.headers.items()} | {"host": request.host}
        arguments = {name: values[0] for name, values in request.arguments.items() if values}
        texts = {
            name: each if isinstance(each, str) else each.decode(errors="replace") for name, each in arguments.items()
        }
        return cls(request.remote_ip, headers, texts)

    def cookie(self, name: str) -> str:
        return parse_cookie(self.headers.get("cookie", "")).get(name, "")

    def argument(self, name: str) -> str:
        return self.arguments.get(name, "")


def admit(visit: Visit) -> Person:
    """Raises `Refusal` for anyone else."""
    if user := _signed_in(visit):
        return Person("user", user)
    # A proxy on this machine calls from loopback on behalf of anyone.
    if not _is_loopback(visit.peer) or any(name in visit.headers for name in PROXY_HEADERS):
        raise Refusal(f"Gradiator only answers a browser on the computer that it runs on. {HOW_TO_SHARE}")
    # A web site can point its own name at 127.0.0.1 and have the browser call us.
    name, _ = split_host_and_port(visit.headers["host"].lower())
    if name != "localhost" and not _is_loopback(name.strip("[]")):
        raise Refusal(f"Gradiator only answers to the names localhost and 127.0.0.1. {HOW_TO_SHARE}")
    return OWNER


def _signed_in(visit: Visit) -> str:
    """The name in the cookie that Panel's password and OAuth logins sign."""
    config = pn.config
    if not (config.cookie_secret and (config.basic_auth or config.oauth_provider)):
        return ""
    name = decode_signed_value(config.cookie_secret, "user", visit.cookie("user"), max_age_days=config.oauth_expiry)
    return name.decode() if name else ""


def _is_loopback(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
