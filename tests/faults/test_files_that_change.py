"""A store is locked, cut, swapped and put back, and logs rotate in every way, in random order and with restarts."""

import gzip
import os
import random
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.faults import sized
from tests.faults.work import Work
from tests.support.hermes import Hermes

SEEDS = range(sized(1, 10))
STORE_DOWN = [("default", "store")]


class StoreFaults:
    """Each spoils the store, yields the collectors that must then be down, and puts the store back."""

    def __init__(self, hermes, rng):
        self.hermes, self.store, self._rng = hermes, hermes.store, rng
        self.backups = [hermes.backup()]

    @contextmanager
    def set_aside(self):
        sound = self.hermes.backup()
        yield
        self.hermes.restore(sound, in_place=self._rng.random() < 0.5)
        self.backups.append(sound)

    def locked(self):
        with closing(sqlite3.connect(self.store)) as db:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; PRAGMA user_version = 1; COMMIT")
            yield STORE_DOWN

    def truncated(self):
        with self.set_aside():
            os.truncate(self.store, self._rng.randrange(self.store.stat().st_size - 4_096))
            yield STORE_DOWN

    def missing(self):
        with self.set_aside():
            self.store.unlink()
            yield STORE_DOWN

    def swapped_for_an_older_one(self):
        with self.set_aside():
            self.hermes.restore(self._rng.choice(self.backups), in_place=self._rng.random() < 0.5)
            yield []

    def swapped_for_a_new_one(self):
        with self.set_aside():
            self.store.unlink()
            Hermes(self.hermes.home, self.hermes.clock)
            yield []

    ALL = locked, truncated, missing, swapped_for_an_older_one, swapped_for_a_new_one


@pytest.mark.parametrize("journal", ["wal", "delete"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_store_that_is_spoiled_and_put_back(home, clock, exporter, seed, journal):
    rng, work = random.Random(seed), Work(Hermes(home, clock, journal=journal))
    work.turn()
    exporter.poll()
    faults = StoreFaults(work.hermes, rng)
    for fault in rng.sample(StoreFaults.ALL * 2, 2 * len(StoreFaults.ALL)):
        work.turns(rng.randint(1, 4))
        if rng.random() < 0.5:
            exporter.poll()
        with contextmanager(fault)(faults) as down:
            if rng.random() < 0.3:
                exporter.stop()
            exporter.poll(down=down)
        if rng.random() < 0.5:
            assert not work.errors(exporter.poll()), fault.__name__
    assert not work.errors(exporter.poll())


def renamed(hermes):
    hermes.rotate_log()


def renamed_with_no_new_file(hermes):
    hermes.rotate_log()
    hermes.log_path.unlink()


def copied_and_truncated(hermes):
    """logrotate's `copytruncate`."""
    hermes.rotate_log()
    (older := hermes.log_path.with_name("agent.log.1")).replace(hermes.log_path)
    shutil.copyfile(hermes.log_path, older)
    os.truncate(hermes.log_path, 0)


def copied_and_kept(hermes):
    """logrotate's `copy`."""
    hermes.rotate_log()
    shutil.copyfile(hermes.log_path.with_name("agent.log.1"), hermes.log_path)


def replaced_by_a_link(hermes):
    hermes.rotate_log()
    target = hermes.log_path.rename(hermes.home.parent / f"{hermes.clock.now}.log")
    hermes.log_path.symlink_to(target)


def compressed(hermes):
    hermes.log_path.with_name("agent.log.1.gz").write_bytes(gzip.compress(hermes.log_path.read_bytes()))
    hermes.log_path.unlink()


def dated(hermes):
    hermes.log_path.replace(hermes.log_path.with_name("agent.log-20260615"))


def emptied(hermes):
    os.truncate(hermes.log_path, 0)


def cut_to_its_end(hermes):
    hermes.log_path.write_text("".join(hermes.log_path.read_text().splitlines(keepends=True)[-2:]))


def emptied_under_a_writer_that_keeps_its_offset(hermes):
    hermes.log_path.write_bytes(bytes(hermes.log_path.stat().st_size))


def folder_removed(hermes):
    shutil.rmtree(hermes.log_path.parent)
    hermes.log_path.parent.mkdir()


KEEPING = renamed, renamed_with_no_new_file, copied_and_truncated, copied_and_kept, replaced_by_a_link
# These take the lines out of reach, so only those that a poll has seen can count.
DISCARDING = compressed, dated, emptied, cut_to_its_end, emptied_under_a_writer_that_keeps_its_offset, folder_removed


@pytest.mark.parametrize("seed", SEEDS)
def test_logs_that_rotate_in_every_way(hermes, exporter, seed):
    rng, work, unseen_rotations = random.Random(seed), Work(hermes), 0
    for rotate in rng.sample(every_way := (KEEPING + DISCARDING) * 3, len(every_way)):
        for _ in range(rng.randint(1, 60)):
            work.log_call()
        if rotate in DISCARDING or unseen_rotations == 3 or rng.random() < 0.3:  # three backups are kept
            assert not work.errors(exporter.poll())
            unseen_rotations = 0
        rotate(hermes)
        unseen_rotations += 1
        if rng.random() < 0.2:
            exporter.stop()
    work.log_call()
    assert not work.errors(exporter.poll())
