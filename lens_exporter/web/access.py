"""Who may see the pages."""

import ipaddress
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.config.pages import host_name
from lens_exporter.web.site import Site


def check_content(config: Config, site: Site) -> None:
    if config.pages.content and not (site.is_loopback or site.has_auth):
        raise ExporterError(
            f"pages.content would show conversations to anyone who can reach {site.address}. "
            "Add auth with --web.config.file, listen on 127.0.0.1, or turn it off."
        )


def is_known_host(header: str, site: Site, configured: Collection[str]) -> bool:
    """Guards against DNS rebinding: any website can point its own name at this machine, and then read the pages."""
    with suppress(ValueError):
        host = host_name(header)
        known = ("localhost", site.address.host, urlsplit(site.external_url).hostname, *configured)
        return host in known or host.endswith(".localhost") or ipaddress.ip_address(host).is_loopback
    return False
