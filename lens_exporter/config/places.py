"""Where the home, the config and the ledger are, from the flags that every command shares."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import platformdirs

from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config, load_config
from lens_exporter.sources.hermes.home import find_root

_APP = "lens-exporter"


@dataclass(frozen=True)
class Shared:
    """The values of the flags that most commands share. `root` is the Hermes home."""

    root: Path
    given_state_dir: Path | None
    config_file: Path | None
    collectors: frozenset[str]
    adopt_home: bool = False

    def load_config(self) -> Config:
        return load_config(self.config_path(), required=self.config_file is not None)

    def config_path(self) -> Path:
        default = platformdirs.user_config_path(_APP, appauthor=False) / "config.yaml"
        with _following("--config.file"):
            return (self.config_file or default).expanduser()

    def state_dir(self) -> Path:
        """By default each home has a folder of its own, so that looking at a copy never adds to the real totals."""
        home_id = sha256(os.fsencode(self.root)).hexdigest()[:12]
        own = platformdirs.user_state_path(_APP, appauthor=False) / home_id
        with _following("--state.dir"):
            folder = (self.given_state_dir or own).expanduser().resolve()
        if folder.is_relative_to(self.root):
            raise ExporterError(
                f"the state folder {folder} is inside the Hermes home, where the exporter never writes. "
                "Choose another with --state.dir."
            )
        return folder


def home_root(given: Path | None) -> Path:
    with _following("--hermes.home or HERMES_HOME"):
        return find_root(given)


@contextmanager
def _following(flag: str) -> Iterator[None]:
    """Names the flag whose path is bad. pathlib raises RuntimeError for a loop of links or an unknown ~user."""
    try:
        yield
    except (RuntimeError, OSError) as error:
        raise ExporterError(f"cannot follow the path: {str(error).rstrip('.')}. Check {flag}.") from error
