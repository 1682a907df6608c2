"""Who may open the dashboard: only a browser on this machine."""

from __future__ import annotations

import ipaddress

from tornado.httputil import split_host_and_port


def refusal(peer: str, host: str) -> str | None:
    """Why a request from the address `peer`, with that Host header, is turned away; None if it is welcome.

    The Host matters too, because a web site can point its own name at 127.0.0.1 and have the browser call us.
    """
    if not _is_loopback(peer):
        return (
            "Gradiator only answers a browser on the computer that it runs on. "
            "To use it from here, install it here, or forward its port with ssh -L."
        )
    name, _ = split_host_and_port(host.lower())
    if name != "localhost" and not _is_loopback(name.strip("[]")):
        return "Gradiator only answers to the names localhost and 127.0.0.1. Use one of them in the address."
    return None


def _is_loopback(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
