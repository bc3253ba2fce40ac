"""`lens-exporter`, which also logs each time that it has held one of Hermes's databases open for longer than before."""

import sys
import time

from lens_exporter.commands import main
from lens_exporter.sources.hermes import database

_fetch, _longest = database._fetch, 0.0


def _timed_fetch(*arguments: object) -> object:
    global _longest
    began = time.perf_counter()
    try:
        return _fetch(*arguments)
    finally:
        if (seconds := time.perf_counter() - began) > _longest:
            _longest = seconds
            print(f"longest read: {seconds * 1000:.1f} ms", file=sys.stderr)


if __name__ == "__main__":
    database._fetch = _timed_fetch
    main()
