"""Guess the language of a text from its scripts and its commonest words."""

import re

_LEAST_LETTERS, _MIXED_LETTERS, _MIXED_SHARE = 12, 20, 0.2
_SCRIPTS = {
    "arabic": re.compile(r"[\u0620-\u064a\u066e-\u06d3\u0750-\u077f\ufb50-\ufdfb\ufe70-\ufefc]"),
    "latin": re.compile(r"[A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f]"),
    "cyrillic": re.compile(r"[\u0400-\u04ff]"),
    "cjk": re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"),
}
_TURKISH_LETTERS = re.compile("[ğĞışŞİ]")
_TURKISH = (
    "ve bir için değil ile bu çok nasıl evet hayır teşekkür teşekkürler lütfen var yok ama gibi daha olarak "  # noqa: RUF001
    "merhaba tamam sonra şimdi burada nerede"
)
_ENGLISH = "the and is are you for with this that to of in it on your here have will can not"


def language_of(text: str) -> str | None:
    """`arabic`, `turkish`, `english`, `other`, `mixed`, or `latin` where undecided. None for too few letters."""
    letters = {script: len(pattern.findall(text)) for script, pattern in _SCRIPTS.items()}
    total, main = sum(letters.values()), max(letters, key=letters.__getitem__)
    if total < _LEAST_LETTERS:
        return None
    if (lesser := total - letters[main]) >= _MIXED_LETTERS or lesser / total >= _MIXED_SHARE:
        return "mixed"
    if main != "latin":
        return "arabic" if main == "arabic" else "other"
    words = set(re.findall(r"\w+", text.replace("İ", "i").lower()))
    turkish = len(words.intersection(_TURKISH.split()))
    if _TURKISH_LETTERS.search(text):
        turkish += 2  # its own letters weigh as much as two of its words
    english = len(words.intersection(_ENGLISH.split()))
    if turkish == english:
        return "latin"
    return "turkish" if turkish > english else "english"
