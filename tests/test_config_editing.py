"""A config is changed in place, however it was written."""

import pytest

from lens_exporter.config.editing import CannotEdit, with_value

BUDGET, URL = (("budgets", "all"), "50"), (("notify", "urls"), [{"file": "/a"}])


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("", BUDGET, "budgets:\n  all: 50\n"),
        ("# mine", BUDGET, "# mine\n\nbudgets:\n  all: 50\n"),
        ("---\n# mine\n", BUDGET, "---\n# mine\n\nbudgets:\n  all: 50\n"),
        ("\ufeffa: b\r\n# end\r\n", BUDGET, "\ufeffa: b\r\n# end\r\n\r\nbudgets:\r\n  all: 50\r\n"),
        ("budgets:\n  all: 9  # why\nz: 1\n", BUDGET, "budgets:\n  all: 50  # why\nz: 1\n"),
        ("budgets:\n    x: 9 # é\n\n# next\nz: 1", BUDGET, "budgets:\n    x: 9 # é\n    all: 50\n\n# next\nz: 1"),
        ("budgets: # soon\n#  x: 1\nz: 1\n", BUDGET, "budgets: # soon\n  all: 50\n#  x: 1\nz: 1\n"),
        ("budgets: ~\n", BUDGET, "budgets: {all: 50}\n"),
        ("budgets: {}\n", BUDGET, "budgets: {all: 50}\n"),
        ("{budgets: {x: 1,}}", BUDGET, "{budgets: {x: 1, all: 50,}}"),
        ("{a: 1}", BUDGET, "{a: 1, budgets: {all: 50}}"),
        ("notify:\n  digest:\n", (("notify", "digest"), "daily 09:00"), 'notify:\n  digest: "daily 09:00"\n'),
        ("notify:\n  urls:\n  - a # x\n  b: c\n", URL, "notify:\n  urls:\n  - a # x\n  - {file: /a}\n  b: c\n"),
        (
            "notify:\n  urls:\n    - url: a\n      name: b",
            URL,
            "notify:\n  urls:\n    - url: a\n      name: b\n    - {file: /a}\n",
        ),
        ("notify:\n  urls:\n  b: c\n", URL, "notify:\n  urls:\n    - {file: /a}\n  b: c\n"),
        ("notify:\n  urls: ['a']\n", URL, "notify:\n  urls: ['a', {file: /a}]\n"),
        ("notify:\n  urls: x://a?b,c\n", URL, 'notify:\n  urls: ["x://a?b,c", {file: /a}]\n'),
    ],
)
def test_all_else_stays(before, change, after):
    assert with_value(before, *change) == after


def test_a_change_that_would_reach_further_is_refused():
    with pytest.raises(CannotEdit, match="Write it there yourself: all: 50"):
        with_value("budgets: &both {x: 1}\nfleet_budgets: *both\n", *BUDGET)
