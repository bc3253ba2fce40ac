"""Whether a person sent nearly the same prompt again, a sign that the first answer was not good enough."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

RESEND_SECONDS = 300
_LEAST_CHARS, _MOST_CHARS, _LENGTH_RATIO, _SIMILARITY = 12, 500, 1.2, 0.9
_MANY_WORDS, _SHARED_PAIRS = 16, 0.3
_WORD = re.compile(r"\w+")
_ASCII_WORDS = bytes(byte if _WORD.match(chr(byte)) else 32 for byte in range(256))  # five times as quick


def prompt_gist(text: str) -> str:
    """The first words of a prompt, in lower case. It is still conversation text: keep it in memory only."""
    text = text[: 8 * _MOST_CHARS].lower()
    words = text.encode().translate(_ASCII_WORDS).decode().split() if text.isascii() else _WORD.findall(text)
    return " ".join(words)[:_MOST_CHARS]


def is_resend(earlier: str, later: str, seconds_apart: float) -> bool:
    """True if two prompts are nearly the same and close in time. Pass each through `prompt_gist` first."""
    shorter, longer = sorted((len(earlier), len(later)))
    if not (0 < seconds_apart <= RESEND_SECONDS and shorter >= _LEAST_CHARS and longer <= _LENGTH_RATIO * shorter):
        return False
    if earlier == later:
        return True
    # difflib takes milliseconds on long prompts, so those with few pairs of words in common are ruled out first.
    pairs = set(pairwise(earlier.split()))
    if len(pairs) >= _MANY_WORDS and len(pairs.intersection(pairwise(later.split()))) < _SHARED_PAIRS * len(pairs):
        return False
    matcher = SequenceMatcher(None, earlier, later, autojunk=False)
    return matcher.quick_ratio() >= _SIMILARITY and matcher.ratio() >= _SIMILARITY
