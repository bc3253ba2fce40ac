"""Take secrets out of recorded text. Redact first and shorten afterwards, as half a secret matches no pattern.

Time is linear: each repeat is bounded, or consumes what it scans, or can begin only at the start of a run.
"""

import re
from functools import lru_cache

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
# Real tools, skills and models begin as keys do: hf_doc_search, npm_install_package, xai-grok-4-fast.
_ORDINARY_NAME = re.compile(
    r"(?:sk(?!-(?:or|ant|proj)-)|xai|hf|pplx|npm|pypi|fc)(?:[_.-]++(?:[a-z]{1,14}+|[a-z0-9]{1,4}+|20[0-9]{6})(?![a-z0-9]))++"
)


def redact(text: str) -> str:
    """One line, without colour codes, control characters or secrets."""
    return _without_secrets_in_context(_SELF_EVIDENT.sub(REDACTED, without_private_keys(_one_line(text))))


@lru_cache(maxsize=4096)
def redact_name(name: str) -> str:
    """For a name that is stored or becomes a label. One that holds no secret is returned as it is."""
    line = _one_line(name)
    redacted = _SELF_EVIDENT.sub(_unless_ordinary, without_private_keys(line))
    redacted = _without_secrets_in_context(redacted)
    return name if redacted == line else redacted


def _unless_ordinary(key: re.Match[str]) -> str:
    return key[0] if _ORDINARY_NAME.fullmatch(key[0]) else REDACTED


def _one_line(text: str) -> str:
    return text if text.isprintable() else _CONTROL.sub(" ", _ANSI.sub("", text))


def _without_secrets_in_context(text: str) -> str:
    """Those that only the text around them gives away, as in `password=…`."""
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
