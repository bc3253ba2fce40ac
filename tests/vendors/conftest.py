import threading
from contextlib import suppress

import msgspec
import pytest

from lens_exporter.common.errors import SourceError
from lens_exporter.sources.hermes.credentials import CredentialsReader
from lens_exporter.sources.hermes.home import find_profiles
from lens_exporter.sources.vendors.accounts import discover
from lens_exporter.sources.vendors.adapter import Options
from lens_exporter.sources.vendors.adapters import OPT_INS
from lens_exporter.sources.vendors.client import Client
from lens_exporter.sources.vendors.polling import AccountState, poll
from tests.support.process import live_hermes, processes  # noqa: F401
from tests.support.vendors import NOW, credentials_of, serve, stand_in, write_credentials  # noqa: F401


class Household:
    """A Hermes home with credentials, and the steps from its files to an account's state."""

    def __init__(self, home):
        self.home, self.client = home, Client()
        self.options = Options(frozenset(OPT_INS))
        self.environ, self.named_keys, self.programs = {}, [], {}

    def give(self, profile="default", **files):
        write_credentials(self.home if profile == "default" else self.home / "profiles" / profile, **files)

    def profiles(self):
        readers = [CredentialsReader(each, self.named_keys, self.environ) for each in find_profiles(self.home)]
        for reader in readers:
            with suppress(SourceError):
                reader.refresh()
        return [reader.credentials for reader in readers]

    def discover(self):
        return discover(self.profiles(), self.options, self.programs.get)

    def accounts(self):
        return self.discover().accounts

    def account(self):
        (account,) = self.accounts()
        return account

    def poll(self, state=None, now=NOW):
        """The state goes through JSON, as it does in the ledger."""
        state = poll(self.account(), state or AccountState(), self.client, now, 0)
        return msgspec.json.decode(msgspec.json.encode(state), type=AccountState)


@pytest.fixture
def household(home):
    household = Household(home)
    yield household
    household.client.close()


@pytest.fixture
def asked(exporter, clock, stand_in):  # noqa: F811
    """At the time of the replies: a poll, the answers to what it asked, and the scrape after the next poll."""
    clock.now = NOW

    def asked(after=0, **options):
        exporter.poll(after, **options)
        for thread in threading.enumerate():
            if thread.name.startswith("vendor "):
                thread.join()
        return exporter.poll(0, **options)

    return asked


@pytest.fixture
def ask(household, stand_in):  # noqa: F811
    """Polls a vendor that gives these answers."""

    def ask(vendor, *answers, state=None, headers=None, now=NOW):
        household.give(**credentials_of(vendor))
        serve(stand_in, vendor, *answers, headers=headers)
        return household.poll(state, now)

    return ask
