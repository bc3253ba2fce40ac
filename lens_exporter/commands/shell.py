"""Write commands for the user to paste: for PowerShell on Windows, and for a POSIX shell elsewhere."""

import platform
import re
import shlex

_PLAIN_IN_POWERSHELL = re.compile(r"[A-Za-z][\w.:\\/-]*", re.ASCII)
_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")  # PowerShell takes the curly ones for quotes too


def is_powershell() -> bool:
    return platform.system() == "Windows"


def quoted(value: object) -> str:
    text = str(value)
    if not is_powershell():
        return shlex.quote(text)
    if _PLAIN_IN_POWERSHELL.fullmatch(text):
        return text
    return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", text) + "'"


def continued(*lines: str) -> list[str]:
    """The lines of one long command."""
    mark = "`" if is_powershell() else "\\"
    return [*(f"{line} {mark}" for line in lines[:-1]), lines[-1]]
