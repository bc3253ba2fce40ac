"""A key is never sent because the field that forbids it could not be read."""

import pytest

from tests.support.changes import OTHER_TYPE, changed_documents
from tests.support.vendors import KEY, credentials_of

ENV, PROXY = {"DEEPSEEK_API_KEY": KEY}, "https://proxy.example/v1"
MIRROR = {"source": "env:DEEPSEEK_API_KEY"}
FORBIDDING = {
    "stored address": ("auth", {"credential_pool": {"deepseek": [MIRROR | {"base_url": PROXY}]}}),
    "revoked": ("auth", {"credential_pool": {"deepseek": [MIRROR | {"last_status": "dead"}]}}),
    "removed": ("auth", {"suppressed_sources": {"deepseek": [MIRROR["source"]]}}),
    "model's address": ("config", {"model": {"provider": "deepseek", "base_url": PROXY}}),
}


def asked(household):
    return {account.vendor for account in household.accounts() if account.method}


@pytest.mark.parametrize("case", FORBIDDING)
def test_forbidding_field_of_another_type_still_forbids(household, case):
    file, document = FORBIDDING[case]
    household.give(env=ENV | {"FIRECRAWL_API_KEY": f"other-{KEY}"})
    assert asked(household) == {"deepseek", "firecrawl"}
    for change in changed_documents(document):
        if change.kind in (OTHER_TYPE, "added"):
            household.give(**{file: change.document})
            assert asked(household) == {"firecrawl"}, change


def test_key_in_doubt_in_one_profile_is_held_back_in_all(household):
    household.give(env=ENV)
    household.give("work", env=ENV, config={"model": {"provider": "deepseek", "base_url": {"url": PROXY}}})
    account = household.account()
    assert (account.method, account.obstacle.status) == (None, "unreadable")


def test_address_on_a_broken_line_of_env_holds_the_key_back(household):
    household.give(env=ENV | {"DEEPSEEK_BASE_URL": f'"{PROXY}'})
    assert asked(household) == set()


def test_changed_login_costs_no_other_vendor(household):
    logins = {}
    for vendor in ("codex", "nous", "grok"):
        logins |= credentials_of(vendor)["auth"]["providers"]
    vendors = dict(zip(logins, ("codex", "nous", "grok"), strict=True))
    for change in changed_documents({"providers": logins}):
        if len(change.path) > 1:
            household.give(auth=change.document)
            is_harmless = change.kind == "added" or change.path[-1] in ("refresh_token", "agent_key")
            lost = set(vendors.values()) - asked(household)
            assert lost <= (set() if is_harmless else {vendors[change.path[1]]}), change
