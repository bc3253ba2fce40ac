"""Whatever the last release had is still there. Additions pass."""

import json
from pathlib import Path

import pytest

from tests.released.manifest import describe

RELEASED = json.loads(Path(__file__).with_name("manifest.json").read_text())


def losses(released, present, place=""):
    """A mapping or a list may grow. A CSV header may grow only at its end. Any other text must stay as it is."""
    if isinstance(released, dict):
        for key, value in released.items():
            yield from losses(value, present[key], f"{place} {key}") if key in present else [f"{place} {key} is gone"]
    elif isinstance(released, list):
        yield from (f"{place} {name} is gone" for name in released if name not in present)
    elif present != released and not (place.startswith(" csv_columns") and present.startswith(f"{released},")):
        yield f"{place} was {released}, and is {present}"


def test_nothing_of_the_last_release_is_gone():
    assert [*losses(RELEASED, describe())] == []


@pytest.mark.parametrize(
    ("change", "is_loss"),
    [
        ({"alerts": ["A", "New"]}, False),
        ({"alerts": ["Renamed"]}, True),
        ({"families": {"f": {"labels": "a b", "lean_labels": "a"}, "new": {}}}, False),
        ({"families": {"f": {"labels": "a b c"}}}, True),
        ({"families": {}}, True),
        ({"csv_columns": {"r": "a,b,new"}}, False),
        ({"csv_columns": {"r": "a,new,b"}}, True),
        ({"csv_columns": {"r": "a,bc"}}, True),
    ],
)
def test_what_counts_as_a_loss(change, is_loss):
    released = {"alerts": ["A"], "families": {"f": {"labels": "a b"}}, "csv_columns": {"r": "a,b"}}
    assert bool([*losses(released, released | change)]) == is_loss
