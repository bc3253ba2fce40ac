"""The exporter's own files: its config, its web config and its ledger."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from lens_exporter.analysis.account_record import AccountKey, AccountRecord
from lens_exporter.common.clock import DAY
from lens_exporter.common.errors import ExporterError
from lens_exporter.common.redaction import redact
from lens_exporter.config import Config
from lens_exporter.config.places import Shared
from lens_exporter.config.web import load_web_config
from lens_exporter.doctor.report import File, Report
from lens_exporter.ledger.inspection import inspect
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.usage_sums import UsageSum
from lens_exporter.model.owners import Member, Team
from lens_exporter.model.tallies import Source
from lens_exporter.model.usage import PaidBy, Route
from lens_exporter.runtime.home_check import open_for_home
from lens_exporter.runtime.vendor_polls import stored_records
from lens_exporter.web.tls import Tls

RECENT_SECONDS = 30 * DAY
_RENEWAL_SECONDS = 14 * DAY


@dataclass(frozen=True)
class Booked:
    """What the checks use from the ledger. Each of them also works before there is one."""

    usage: Mapping[str, list[UsageSum]] = field(default_factory=dict)  # recent, of each profile that had a store
    routes: frozenset[Route] = frozenset()
    payers: Mapping[str, PaidBy] = field(default_factory=dict)  # of Anthropic use, when last seen
    records: Mapping[AccountKey, AccountRecord] = field(default_factory=dict)
    new_names: Mapping[str, str] = field(default_factory=dict)  # of renamed profiles
    members: Collection[Member] = ()  # of the teams, that the ledger has met


def check_config(report: Report, shared: Shared) -> Config | None:
    try:
        report.config.path = str(path := shared.config_path().absolute())
        config = shared.read_config()
    except ExporterError as error:
        report.add("error", "config", redact(str(error)))  # it quotes a bad value, which may be a key pasted by mistake
        return None
    report.config = File(str(path), "ok", path.stat().st_size) if path.exists() else File(str(path), "absent")
    zones = config.timezone, config.log_timezone
    report.timezone, report.log_timezone = (zone.key if zone else None for zone in zones)
    return config


def check_web_config(report: Report, path: Path, now: float) -> None:
    report.web_config = File(str(path))
    try:
        if tls := load_web_config(path).tls_server_config:
            Tls(tls)
            _check_expiry(report, tls.cert_file, now)
    except ExporterError as error:
        report.add("error", "web_config", redact(str(error)))
    else:
        report.web_config = File(str(path), "ok", path.expanduser().stat().st_size)


def _check_expiry(report: Report, path: Path, now: float) -> None:
    from cryptography.x509 import load_pem_x509_certificate  # slow to import

    end = load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc
    if end < datetime.fromtimestamp(now, UTC):
        raise ExporterError(f"the certificate {path} expired on {end:%Y-%m-%d}, so scrapes fail. Renew it.")
    if end.timestamp() < now + _RENEWAL_SECONDS:
        report.add("warning", "web_config", f"the certificate {path} expires on {end:%Y-%m-%d}. Renew it.")


def check_ledger(report: Report, shared: Shared, teams: Sequence[Team], now: float) -> Booked:
    booked = Booked()
    with report.checking("ledger"):
        report.ledger.path = str(path := shared.state_dir() / "ledger.db")
        found = inspect(path)
        if found.is_readable:
            booked = _read(shared.root, path.parent, teams, now)
        report.ledger = File(
            str(path), "absent" if found.size is None else "in_use" if found.is_in_use else "ok", found.size
        )
    return booked


def _read(root: Path, folder: Path, teams: Sequence[Team], now: float) -> Booked:
    with closing(open_for_home(root, folder, read_only=True)) as ledger, ledger.reading():
        stores = [profile for profile, source in ledger.profiles.imported() if source is Source.STORE]
        return Booked(
            {name: ledger.usage_sums.in_period(Selection([name], None, now - RECENT_SECONDS, inf)) for name in stores},
            frozenset(ledger.vendors.routes()),
            {name: payer for name in stores for _, payer in ledger.vendors.payers(name)},
            stored_records(ledger),
            ledger.renames.new_names(),
            ledger.owners.seen(teams),
        )
