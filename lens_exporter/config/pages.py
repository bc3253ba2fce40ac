"""What the pages may show, and to whom."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from lens_exporter.config.section import Section


def host_name(text: object) -> str:
    """Of a Host header, or of a name as people paste it: without a scheme, port or last dot."""
    pattern = r"(?:https?://)?(?:\[([0-9a-f:.]+)\]|([\w-]+(?:\.[\w-]+)*)\.?)(?::[0-9]{1,5})?/?|([0-9a-f]*:[0-9a-f:.]+)"
    if not isinstance(text, str) or not (match := re.fullmatch(pattern, text.strip().lower(), re.ASCII)):
        raise ValueError(f"{text!r} is not a host; write a name or an address, as in hermes.example.org or 10.0.0.5")
    return match[1] or match[2] or match[3]


class Pages(Section):
    content: bool = False
    hosts: list[Annotated[str, BeforeValidator(host_name)]] = []
