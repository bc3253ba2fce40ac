"""Where the home, the config and the ledger are, from the flags that every command shares."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import platformdirs

from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config, load_config
from lens_exporter.sources.hermes.files import real_path
from lens_exporter.sources.hermes.home import NoHome, default_root, find_root
from lens_exporter.sources.hermes.homes import Found, NameTaken, find_homes

_APP = "lens-exporter"


@dataclass(frozen=True)
class Shared:
    """The values of the flags that most commands share. `root` is the main home, or where it would be."""

    root: Path
    given_state_dir: Path | None
    config_file: Path | None
    collectors: frozenset[str]
    adopt_home: bool = False
    no_main_home: NoHome | None = None  # an error unless the config names other homes

    def with_home(self, given: Path | None) -> "Shared":
        """A home that is named, by the flag or the variable, must be there."""
        try:
            return replace(self, root=home_root(given))
        except NoHome as error:
            if given or os.environ.get("HERMES_HOME", "").strip() or not self.config_path().exists():
                raise
            return replace(self, root=default_root(), no_main_home=error)

    @property
    def main_home(self) -> Path | None:
        return None if self.no_main_home else self.root

    def load_config(self) -> Config:
        config = self.read_config()
        self.check_homes(config)
        return config

    def read_config(self) -> Config:
        """With no look at its homes."""
        return load_config(self.config_path(), required=self.config_file is not None)

    def check_homes(self, config: Config) -> None:
        if not config.homes:
            if self.no_main_home:
                raise self.no_main_home
            return
        for error in self.homes(config).errors:
            if isinstance(error, NameTaken):
                raise ExporterError(str(error))
        self.refuse_inside_a_home(config, self.state_dir(), "--state.dir")

    def homes(self, config: Config) -> Found:
        return find_homes(self.root, config.home_places())

    def refuse_inside_a_home(self, config: Config, path: Path, flag: str) -> None:
        for root in (self.root, *(home.place.root for home in self.homes(config).homes)):
            if real_path(path).is_relative_to(real_path(root)):
                raise ExporterError(
                    f"{path} is inside the Hermes home {root}, where the exporter never writes. "
                    f"Choose another with {flag}."
                )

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
