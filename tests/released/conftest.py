import gzip
import sqlite3
from contextlib import closing

import pytest

from tests.process.conftest import cli  # noqa: F401
from tests.released.sample_ledger import CONFIG, SCRAPED_AT, pruned_home
from tests.support import MINUTE, ROOT
from tests.support.process import state  # noqa: F401

LEDGERS = ROOT / "tests" / "ledgers"


def unpack(name, folder):
    folder.mkdir(exist_ok=True)
    (folder / "ledger.db").write_bytes(gzip.decompress((LEDGERS / f"{name}.db.gz").read_bytes()))
    return folder / "ledger.db"


def query(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def contents(path):
    """The format, and every table's definition and rows."""
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return db.execute("PRAGMA user_version").fetchone()[0], sorted(db.iterdump())


@pytest.fixture
def full_sample(request, exporter, home, clock):
    """The path of a ledger with a row in every table, by default of format 1. The exporter is set up to poll it."""
    clock.now = SCRAPED_AT - MINUTE
    pruned_home(home, clock)
    exporter.configure(**CONFIG)
    return unpack(f"format-{getattr(request, 'param', 1)}-full", exporter.state)
