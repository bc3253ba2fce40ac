"""The folder that holds a demo's home, config and ledger."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lens_exporter.common.errors import ExporterError

_LOCK_FILE = "lens-exporter-demo.lock"  # it also marks a folder as a demo's


class Folder(NamedTuple):
    home: Path
    state: Path
    config: Path

    @classmethod
    def at(cls, path: Path) -> "Folder":
        return cls(path / "hermes", path / "state", path / "config.yaml")


@contextmanager
def demo_folder(kept: Path | None) -> Iterator[Folder]:
    """The folder `kept`, locked and cleared of any earlier demo. Without `kept`, a temporary folder."""
    with ExitStack() as stack:
        path = kept or Path(stack.enter_context(TemporaryDirectory(prefix="lens-exporter-demo-"))).resolve()
        folder = Folder.at(path)
        try:
            if kept:
                _check(kept)
                kept.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context(closing(sqlite3.connect(path / _LOCK_FILE, timeout=0)))
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            for earlier in filter(Path.exists, (folder.home, folder.state)):
                shutil.rmtree(earlier)
        except OSError as error:
            raise _refusal(path, error.strerror or str(error)) from error
        except sqlite3.Error as error:
            is_busy = error.sqlite_errorname == "SQLITE_BUSY"
            raise _refusal(path, "another demo is running in it" if is_busy else str(error)) from error
        yield folder


def _check(path: Path) -> None:
    if path.exists() and not (path / _LOCK_FILE).exists() and any(path.iterdir()):
        raise _refusal(path, "it is neither empty nor an earlier demo's")
    for parent in path.parents:
        if (parent / "state.db").exists() and (parent / "config.yaml").exists():
            raise _refusal(path, f"it is inside the Hermes home {parent}")


def _refusal(path: Path, reason: str) -> ExporterError:
    return ExporterError(f"cannot keep the demo in {path}: {reason}. Name another folder with --dir.")
