"""Which Hermes wrote a home, and what this release was made for."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.fields import text
from lens_exporter.sources.hermes.observer import plugin_version
from lens_exporter.sources.hermes.small_files import Document

KNOWN_SCHEMAS = range(11, 34)
_RELEASE_NUMBER = re.compile(r"v?\d[\w.+-]{0,39}", re.ASCII)


def release_number(value: object) -> str:
    if not _RELEASE_NUMBER.fullmatch(number := text(value)):
        raise ValueError
    return number


def version_at_last_update_check(home: Path) -> str | None:
    """Hermes notes its own version when it looks for an update. A gateway's record of it is fresher."""
    with suppress(SourceError):
        return Document(home / ".update_check", lambda file: file.get("ver", release_number), None).read()
    return None


@cache
def shipped_plugin_version() -> str | None:
    return plugin_version(Path(__file__).parents[2] / "plugin")
