"""What `doctor` found. These fields are its JSON output, so they must not be renamed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from lens_exporter import __version__
from lens_exporter.common.errors import ExporterError

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = "error", "warning", "info"


@dataclass
class Finding:
    severity: Severity
    check: str
    message: str
    profiles: list[str]
    config: str | None  # lines for the exporter's config that fix it


@dataclass
class File:
    path: str | None = None
    state: Literal["ok", "absent", "in_use", "unusable"] = "unusable"
    size_bytes: int | None = None


@dataclass
class Unreadable:
    file: str  # within the profile's folder
    fact: str


@dataclass
class ProfileFacts:
    """None stands for what is absent, unreadable, or left to a collector that is off."""

    name: str
    home: str
    model: str | None = None
    schema_version: int | None = None
    log_level: str | None = None
    gateway: str | None = None
    cron_jobs: int | None = None
    plugin_version: str | None = None
    plugin_enabled: bool | None = None
    hermes_version: str | None = None
    unreadable: list[Unreadable] = field(default_factory=list)


@dataclass
class Credential:
    name: str
    kind: str
    found_in: list[str]  # names in `.env`, or files
    profiles: list[str]
    reason: str | None  # why it has no figure


@dataclass
class Account:
    vendor: str
    account: str
    profiles: list[str]
    status: str | None  # None until it has been asked
    detail: str


@dataclass
class Receiver:
    name: str
    service: str | None  # None if its URL cannot be read


@dataclass
class Report:
    version: str = __version__
    home: str | None = None
    homes: dict[str, str] = field(default_factory=dict)  # the folders of those in the config, by name
    config: File = field(default_factory=File)
    web_config: File | None = None
    ledger: File = field(default_factory=File)
    timezone: str | None = None  # None for the system's
    log_timezone: str | None = None
    system_timezone: str = ""
    collectors_off: list[str] = field(default_factory=list)
    profiles: list[ProfileFacts] = field(default_factory=list)
    credentials: list[Credential] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    proxy: str | None = None
    programs: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    receivers: list[Receiver] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(each.severity != "error" for each in self.findings)

    def add(
        self, severity: Severity, check: str, message: str, profiles: Iterable[str] = (), config: str | None = None
    ) -> None:
        """A finding that several profiles share is listed once, with all their names."""
        key = check, message, config
        if same := next((each for each in self.findings if (each.check, each.message, each.config) == key), None):
            same.profiles += [name for name in profiles if name not in same.profiles]
        else:
            self.findings.append(Finding(severity, check, message, [*profiles], config))
            self.findings.sort(key=lambda each: SEVERITIES.index(each.severity))

    def has_failed(self, *checks: str) -> bool:
        return any(each.severity == "error" and each.check in checks for each in self.findings)

    @contextmanager
    def checking(self, check: str, *profiles: str) -> Iterator[None]:
        """What would stop `serve` or one of its collectors is an error, and the other checks go on."""
        try:
            yield
        except ExporterError as error:
            self.add("error", check, str(error), profiles)
