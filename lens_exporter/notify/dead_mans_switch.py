"""Ping a service that raises the alarm when the pings stop, as an exporter cannot report its own death."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import httpx

from lens_exporter.config.notify import SecretUrl
from lens_exporter.model.profiles import Profile
from lens_exporter.notify.addresses import BadUrl, url_of
from lens_exporter.notify.services import ANSWER_SECONDS, NotSent, refusal

SERVICE = "HTTP ping"

for _library in ("httpx", "httpcore"):  # they log each URL
    logging.getLogger(_library).setLevel(logging.WARNING)


def ping_url(entry: SecretUrl, profiles: Sequence[Profile]) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(url_of(entry, profiles).reveal())
        if url.scheme in ("http", "https") and url.host:
            return url
    raise BadUrl("it must be an address that begins with https:// or http://")


def ping(entry: SecretUrl, profiles: Sequence[Profile]) -> None:
    try:
        with httpx.stream("GET", ping_url(entry, profiles), timeout=ANSWER_SECONDS, follow_redirects=True) as reply:
            if not reply.is_success:
                raise NotSent(refusal(reply.status_code))
    except httpx.HTTPError:
        raise NotSent("it cannot be reached, or did not answer in time") from None
