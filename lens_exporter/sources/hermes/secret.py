"""Text that must reach no log, label, error or file of ours."""

import base64
import json
from hashlib import sha256
from typing import Any, NoReturn
from urllib.parse import urlsplit

ELSEWHERE = ""  # the host of an address that cannot be a vendor's own

_PLACEHOLDERS = {
    *("changeme", "your_api_key", "your_api_key_here", "your-api-key"),
    *("placeholder", "example", "dummy", "null", "none"),
}


class Secret:
    """Prints as `<secret>` and cannot be serialised. Only `reveal` gives the text."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text.strip()

    def reveal(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return "<secret>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a secret cannot be serialised")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __bool__(self) -> bool:
        return bool(self._text)

    def starts_with(self, *prefixes: str) -> bool:
        return self._text.startswith(prefixes)

    def as_key(self) -> "Secret":
        """As Hermes takes it: without the non-ASCII that pasting leaves, and empty if it is a placeholder."""
        text = self._text.encode("ascii", "ignore").decode().strip()
        return Secret("" if len(text) < 4 or text.lower() in _PLACEHOLDERS else text)

    def is_reference(self) -> bool:
        """It says where Hermes finds the value: in 1Password, or in a variable that we lack."""
        return self._text.startswith("op://") or "${" in self._text

    def fingerprint(self) -> str:
        """The one that Hermes keeps in `auth.json`."""
        return sha256(self._text.encode(errors="replace")).hexdigest()[:16]

    def claims(self) -> dict[str, Any]:
        """Unverified, and empty unless this is a JWT. Not through pyjwt, which would load `cryptography`."""
        try:
            _, payload, _ = self._text.split(".")
            claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
        except (ValueError, RecursionError):
            return {}
        return claims if isinstance(claims, dict) else {}


NO_SECRET = Secret("")


def https_host(address: str) -> str:
    """The host of a plain HTTPS address on the default port. The rest of an address may be secret."""
    try:
        parts = urlsplit(address.strip())
        plain = parts.scheme == "https" and parts.port in (None, 443) and "@" not in parts.netloc
    except ValueError:
        return ELSEWHERE
    return parts.hostname if plain and parts.hostname else ELSEWHERE
