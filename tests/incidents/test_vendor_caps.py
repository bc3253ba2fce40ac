"""A plan, a member's cap or a balance is about to block Hermes."""

import threading

import pytest

from tests.support import MINUTE
from tests.support.vendors import NOW, credentials_of, serve, stand_in, write_credentials  # noqa: F401


def wait_for_vendors():
    for thread in threading.enumerate():
        if thread.name.startswith("vendor "):
            thread.join()


@pytest.mark.parametrize(
    ("vendor", "reply", "summaries"),
    [
        ("codex", "usage_spend_cap", ["92% of the spend_cap quota of the codex account"]),
        ("nous", "account_member_capped", ["102% of the member_cap quota of the nous account"]),
        ("opencode-go", "usage", ["100% of the 7d quota of the opencode-go account"]),
        ("minimax", "remains", []),
        ("deepinfra", "checklist_paid_afterwards", []),
    ],
)
def test_only_what_is_about_to_block_is_heard_of(hermes, clock, vigil, stand_in, vendor, reply, summaries):  # noqa: F811
    clock.now, vigil.step = NOW, MINUTE
    write_credentials(hermes.home, **credentials_of(vendor))
    serve(stand_in, vendor, reply)
    heard = vigil.watch(6 * MINUTE, wait_for_vendors).heard
    assert [each.summary.partition(" account")[0] + " account" for each in heard] == summaries
