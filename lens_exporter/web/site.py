"""Where the server is, as its users see it."""

import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import urlsplit


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Site(NamedTuple):
    address: Address  # as bound, so its host is an IP address
    given_url: str | None = None  # without a slash at its end
    has_tls: bool = False
    has_auth: bool = False  # a password or a client certificate is required

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.address.host).is_loopback

    @property
    def scheme(self) -> str:
        return "https" if self.has_tls else "http"

    @property
    def external_url(self) -> str:
        """What links in alerts and dashboards begin with."""
        is_everywhere = ipaddress.ip_address(self.address.host).is_unspecified
        address = self.address._replace(host=socket.gethostname().lower()) if is_everywhere else self.address
        return self.given_url or f"{self.scheme}://{address}"

    @property
    def url_from_elsewhere(self) -> str | None:
        """For links that are opened on a phone. Only the user knows such an address, so it is never guessed."""
        host = (urlsplit(self.given_url or "").hostname or "localhost").rstrip(".")
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return None if host.rpartition(".")[2] == "localhost" else self.given_url
        return None if address.is_loopback or address.is_unspecified else self.given_url
