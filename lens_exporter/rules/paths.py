"""The absolute paths in a call's arguments. They are read as text: no file is looked at."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from lens_exporter.rules.turn import decoded

_MOST_PATHS = 40
_PATH_KEY = re.compile("path|file|dir|folder|cwd")
_OTHER_KEY = re.compile("command|cmd|target|dest|src|source|script|args|location|root")
_REST = r"""[^\s"'`;|&<>(),]"""
_PATH = re.compile(rf"""(?<![\w:./~])(?:[A-Za-z]:[\\/](?!/)|~/|/[^\s"'`;|&<>(),/]++/(?={_REST})){_REST}*+""")


def normal_path(path: str, user_home: str) -> str:
    path = path.replace("\\", "/")
    if path == "~" or path.startswith("~/"):
        path = (user_home.replace("\\", "/") or "/~") + path[1:]
    return posixpath.normpath("/" + path.lower().lstrip("/"))  # a drive becomes the first folder


def is_under(path: str, root: str) -> bool:
    """Both must come from `normal_path`."""
    return f"{path}/".startswith(f"{root.rstrip('/')}/")


def paths_in(arguments: str, user_home: str) -> list[str]:
    return [normal_path(path, user_home) for path in islice(_paths(decoded(arguments)), _MOST_PATHS)]


def _paths(arguments: object) -> Iterator[str]:
    pending: list[tuple[object, str]] = [(arguments, "" if isinstance(arguments, dict) else "args")]
    while pending:
        value, key = pending.pop()
        if isinstance(value, dict):
            pending += [(inner, name.lower()) for name, inner in reversed(value.items())]
        elif isinstance(value, list):
            pending += [(inner, key) for inner in reversed(value)]
        elif isinstance(value, str):
            if _PATH_KEY.search(key) and "\n" not in value and _PATH.match(value):
                yield value  # whole, as it may have spaces
            elif _PATH_KEY.search(key) or _OTHER_KEY.search(key):
                yield from (match[0] for match in _PATH.finditer(value))
