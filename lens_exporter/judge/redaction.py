"""Take secrets out of recorded text. Redact first and shorten afterwards, as half a secret matches no pattern.

Time is linear: each repeat is bounded, or consumes what it scans, or can begin only at the start of a run.
"""

import re

REDACTED = "[redacted]"

_ANSI = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[ -/]*+[0-~])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_KEY_LINE = r"-----{} [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = re.compile(rf"{_KEY_LINE.format('BEGIN')}.*?(?:{_KEY_LINE.format('END')}|\Z)", re.DOTALL)

_NAME = (
    r"(?:(?:api[ _-]?key|secret|passw(?:or)?d|passphrase)(?:[_-]?key)?(?:[_-][a-z0-9_-]{1,30})?"
    r"|(?:access|private)[_-]?key|_key|token|authorization|credentials?|cookie)"
)
_VALUE = (
    r'(?:"(?:[^"\\]|\\.)*+"?'
    r"|'(?:[^'\\]|\\.)*+'?"
    r'|\\{1,7}".*?(?:\\"|\Z)'  # JSON within a JSON string
    r"|(?:(?:bearer|basic|digest|token|bot|apikey|negotiate) ++)?[^\s,;]++)"
)
_NAMED = re.compile(rf"""({_NAME}(?:\\{{0,7}}["'])?\s*+(?:=>|[=:])\s*+|--{_NAME} ++){_VALUE}""", re.IGNORECASE)
_NAME_PARTS = re.compile("key|secret|pass|token|authorization|credential|cookie")
_BEARER = re.compile(r"(bearer\s++)[\w.~+/=-]{8,}+", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/@:]*+:(?![0-9]++/)[^\s@]{0,256}+@|[^\s/@]*+@)(?:[^\s/@]*+@)*+")
_USER_OPTION = re.compile(r"((?<!\S)(?:-u|--user) [^\s:]++:)[^\s,;]++")  # as curl takes a password
_SELF_EVIDENT = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-|gsk_|hf_|pplx-|tvly-|nvapi-"
    r"|r8_|npm_|pypi-|fc-|AIza|ya29\.)[\w.-]{8,}+"
    r"|sk_\w{20,}+|A[KS]IA[A-Z0-9]{16}"
    r"|eyJ[\w-]{8,}+(?:\.[\w-]*+){0,4}"  # a JWT
    r"|(?:bot)?[0-9]{8,12}:[\w-]{30,}+"  # a Telegram bot's token
    r")"
)


def redact(text: str) -> str:
    """One line, without colour codes, control characters or secrets."""
    if not text.isprintable():
        text = _CONTROL.sub(" ", _ANSI.sub("", text))
    text = _SELF_EVIDENT.sub(REDACTED, without_private_keys(text))
    if "://" in text:
        text = _URL_CREDENTIALS.sub(f"{REDACTED}@", text)
    if "-u" in text:
        text = _USER_OPTION.sub(rf"\1{REDACTED}", text)
    lower = text.lower()
    if _NAME_PARTS.search(lower):
        text = _NAMED.sub(rf"\1{REDACTED}", text)
    return _BEARER.sub(rf"\1{REDACTED}", text) if "bearer" in lower else text


def without_private_keys(text: str) -> str:
    """For text that is about to be split into lines: a key's lines do not look secret one by one."""
    return _PRIVATE_KEY.sub(REDACTED, text) if "PRIVATE KEY" in text else text


def redact_start(text: str, most: int) -> str:
    """For text too long to redact whole. It stops between words, so no secret is left in part."""
    if len(text) > most:
        text = text[:most].rpartition(" ")[0]
    return redact(text)
