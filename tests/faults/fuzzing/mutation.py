"""Spoil sound input a little, so that it still gets deep into a parser."""

import copy
import re

ODD_TEXTS = [
    *"\"'\\{}[](),:;=%_*?|#&!<>$/-. \t\r\n\0",
    *("\x1b[31m", "\x85", "\u2028", "\u202e", "\ufeff", "\xa0", "\u201c", "\ud800", "\udcff", "İ", "ß", "²", "٣", "💥"),
    *("\\ud800", "\\u0000", "%s", "{0}", "../", "<script>", "null", "NaN", "-1", "0", "1e999", "1.5"),
    *("9" * 12, "9" * 30, "9" * 5_000, "a" * 3_000, " " * 3_000, "(" * 300),
]
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 0.5, 1e-320, 1e-9, 2**31, 2**32 - 1, 9e17, -9e17, 2**63, 10**400),
    *(float("nan"), float("inf"), "", "true", "0001-01-01T00:00:00+23:59", "9999-12-31", "2001-09-10", "2106-01-01"),
    *([], {}, [None], [[]], [{}], {"": {}}),
]


def spoiled_text(rng, text):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 5, len(text)])
        if rng.random() < 0.5 and (words := [*re.finditer(r"[0-9]+|[A-Za-z_]+", text)]):
            start, end = rng.choice(words).span()
        elsewhere = text[rng.randint(0, len(text)) :][:40]
        new = rng.choice([*rng.sample(ODD_TEXTS, 3), "", elsewhere, str(rng.randrange(100))])
        text = text[:start] + new + text[end:]
    return text


def spoiled_document(rng, document):
    holder = [copy.deepcopy(document)]
    for _ in range(rng.randint(1, 3)):
        places = [*_places(holder)]
        (parent, key), (other_parent, other_key) = rng.choice(places), rng.choice(places)
        value = parent[key]
        choices = [*rng.sample(ODD_VALUES, 3), rng.choice(ODD_TEXTS), other_parent[other_key], [value, value]]
        if isinstance(value, str):
            choices += [spoiled_text(rng, value)] * 3
        if parent is not holder and rng.random() < 0.2:
            del parent[key]
            if isinstance(parent, dict) and rng.random() < 0.5:
                parent[spoiled_text(rng, key)] = value
        else:
            parent[key] = copy.deepcopy(rng.choice(choices))
    return holder[0]


def as_bytes(text):
    """A lone surrogate becomes invalid UTF-8."""
    return text.encode("utf-8", "surrogatepass")


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])
