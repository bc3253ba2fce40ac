"""What the tests share: a clock, a stand-in for Hermes that writes real files, and the exporter around them."""

import os
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HOMES = ROOT / "tests" / "homes"
MINUTE, HOUR, DAY = 60, 3_600, 86_400
NOON = 1_781_524_800.0  # Monday 2026-06-15 12:00 UTC


class Clock:
    def __init__(self, now=NOON):
        self.now = now
        self._elapsed = 0.0

    def time(self):
        return self.now

    def monotonic(self):
        return self._elapsed

    def advance(self, seconds):
        self.now += seconds
        self._elapsed += seconds
        return self.now


def missing(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def fingerprint(folder):
    """Every name, byte and modification time under a folder."""
    return {
        str(path.relative_to(folder)): (path.stat().st_mtime_ns, path.is_file() and sha256(path.read_bytes()).digest())
        for path in [folder, *folder.rglob("*")]
    }
