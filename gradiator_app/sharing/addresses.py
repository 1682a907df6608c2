"""Where a shared server listens, and the addresses at which a class can reach it."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from gradiator_app.sharing.class_links import ClassLinks

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
PLAIN_URL = r"https?://[A-Za-z0-9.-]+(:\d{1,5})?(/[A-Za-z0-9_-]+)*/?"
VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vbox", "bridge", "utun", "tun", "wg")  # no class is on these


@dataclass(frozen=True)
class Sharing:
    """The options of `gradiator --share`."""

    address: str = EVERYWHERE
    url: str = ""  # of a reverse proxy
    new_links: bool = False

    @classmethod
    def checked(cls, address: str | None, url: str | None, new_links: bool) -> Sharing:
        if url and not re.fullmatch(PLAIN_URL, url):
            raise ValueError(f"--url must look like https://school.example/ or https://school.example/lab/, not {url}.")
        if address:
            try:
                ipaddress.IPv4Address(address)
            except ValueError:
                raise ValueError(f"--address must be an IPv4 address of this computer, not {address}.") from None
        # Behind a proxy, a way in beside it would be one without TLS.
        return cls(address or (LOOPBACK if url else EVERYWHERE), f"{url.rstrip('/')}/" if url else "", new_links)

    def urls(self, port: int) -> list[str]:
        """The likeliest first."""
        hosts = (_own_addresses() or ["localhost"]) if self.address == EVERYWHERE else [self.address]
        return [self.url] if self.url else [f"http://{host}:{port}/" for host in hosts]

    def url_from_here(self, port: int) -> str:
        return f"http://localhost:{port}/" if self.address == EVERYWHERE and not self.url else self.urls(port)[0]


def announcement(links: ClassLinks, sharing: Sharing, port: int) -> str:
    lines = [f"Teacher's link (keep it to yourself): {links.for_teacher}", f"Class link: {links.for_class}"]
    if others := sharing.urls(port)[1:]:
        lines.append(f"If the class cannot reach {links.url}, try: {'  '.join(others)}")
    if sharing.url:
        lines.append(f"The proxy is to pass {sharing.url} on to port {port} of {sharing.address}.")
    elif links.url.startswith("http://localhost"):
        lines.append("This computer is on no network, so nobody else can reach it yet.")
    return "\n".join([*lines, "Ctrl-C stops it."])


def _own_addresses() -> list[str]:
    are_up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        (name.lower().startswith(VIRTUAL), each.address)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in are_up and each.family == socket.AF_INET and not each.address.startswith(("127.", "169.254."))
    ]
    return [address for _, address in sorted(found, key=lambda each: each[0])]
