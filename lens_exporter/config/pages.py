"""What the pages may show, and to whom."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from lens_exporter.config.section import Section

_HOST = re.compile(
    r"""
    (?:https?://)?
    (?: \[ (?P<ipv6>[0-9a-f:.]+) \] | (?P<name>[\w-]+(?:\.[\w-]+)*) \.? )
    (?: :[0-9]{1,5} )? /?
    | (?P<bare_ipv6>[0-9a-f]*:[0-9a-f:.]+)
    """,
    re.ASCII | re.VERBOSE,
)


def host_name(text: object) -> str:
    """The host alone, with no scheme, port or final dot, from a Host header or from an address as people paste it."""
    if not isinstance(text, str) or not (match := _HOST.fullmatch(text.strip().lower())):
        raise ValueError(f"{text!r} is not a host; write a name or an address, as in hermes.example.org or 10.0.0.5")
    return match["ipv6"] or match["name"] or match["bare_ipv6"]


class Pages(Section):
    content: bool = False
    hosts: list[Annotated[str, BeforeValidator(host_name)]] = []
