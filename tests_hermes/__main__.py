"""Run these tests in new namespaces. Arguments go to pytest."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import missing
from tests_hermes.namespace import unshare_command

try:
    unshare = unshare_command() or missing("unshare cannot make a network namespace here, as root or as a user")
except pytest.skip.Exception as reason:
    print(f"skipped: {reason}")
except pytest.fail.Exception as reason:
    sys.exit(f"failed: {reason}")
else:
    inside = [sys.executable, "-m", "tests_hermes.namespace"]
    tests = [sys.executable, "-m", "pytest", str(Path(__file__).parent), *sys.argv[1:]]
    sys.exit(subprocess.call([*unshare, *inside, *tests]))
