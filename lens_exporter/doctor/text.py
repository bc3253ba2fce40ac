"""The report for a terminal. What to fix comes last, where the eye is when the command ends."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.filesize import decimal

from lens_exporter.doctor.report import File, Finding, ProfileFacts, Report
from lens_exporter.reports.wording import counted
from lens_exporter.sources.vendors.inventory import Kind
from lens_exporter.sources.vendors.known_keys import EXPLANATIONS, Reason

_WIDTH = 100


def as_text(report: Report) -> str:
    parts = [_set_up(report), _profiles(report), _credentials(report), _accounts(report), _contacts(report)]
    parts += [*(_finding(each, report) for each in report.findings), _verdict(report)]
    return "\n".join("".join(f"{_inert(line).rstrip()}\n" for line in lines) for part in parts if (lines := [*part]))


def _inert(text: str) -> str:
    """With control characters escaped, so that recorded text cannot steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [[_inert("-" if cell in (None, "") else str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)) for row in cells)


def _file(file: File, absent: str = "") -> str:
    states = {"ok": "ok", "absent": absent, "in_use": "in use by a running exporter", "unusable": "unusable"}
    return f"{file.path} ({states[file.state]})" if file.path else ""


def _set_up(report: Report) -> Iterator[str]:
    system, size = f"the system's ({report.system_timezone})", report.ledger.size_bytes
    versions = dict.fromkeys(each.hermes_version for each in report.profiles if each.hermes_version)
    rows = [
        ("Version", report.version),
        ("Hermes home", report.home or ("only those in the config" if report.homes else "not found")),
        *((f"Home {name}", path) for name, path in report.homes.items()),
        ("Hermes", ", ".join(versions)),
        ("Config", _file(report.config, "absent, so the defaults hold")),
        ("Web config", report.web_config and _file(report.web_config)),
        ("Ledger", _file(report.ledger, "the first start makes it") + (f", {decimal(size)}" if size else "")),
        ("Time zone", report.timezone or system),
        ("Log's zone", report.log_timezone or system),
        ("Turned off", ", ".join(report.collectors_off)),
    ]
    return _table([(title, value) for title, value in rows if value])


def _profiles(report: Report) -> Iterator[str]:
    def plugin(each: ProfileFacts) -> str | None:
        return f"{each.plugin_version}, not enabled" if each.plugin_enabled is False else each.plugin_version

    rows = [
        (each.name, each.model, each.schema_version, each.log_level, each.gateway, each.cron_jobs, plugin(each))
        for each in report.profiles
    ]
    if rows:
        yield from _table([("PROFILE", "MODEL", "SCHEMA", "LOG LEVEL", "GATEWAY", "CRON JOBS", "PLUGIN"), *rows])


def _credentials(report: Report) -> Iterator[str]:
    asked = "no, as vendors are off" if "vendors" in report.collectors_off else "yes"
    rows = [
        (
            f"{each.name} (MCP)" if each.kind == Kind.MCP else each.name,
            ", ".join(each.found_in),
            _names(each.profiles, report),
            f"no. {EXPLANATIONS[Reason(each.reason)]}" if each.reason else asked,
        )
        for each in report.credentials
    ]
    if rows:
        yield from _table([("CREDENTIAL", "FOUND IN", "PROFILES", "ASKED FOR FIGURES"), *rows])


def _accounts(report: Report) -> Iterator[str]:
    rows = [
        (
            each.vendor,
            each.account,
            _names(each.profiles, report),
            ": ".join(filter(None, [each.status or "not asked yet", each.detail])),
        )
        for each in report.accounts
    ]
    if rows:
        yield from _table([("VENDOR", "ACCOUNT", "PROFILES", "LAST STATUS"), *rows])


def _contacts(report: Report) -> Iterator[str]:
    if report.home or report.homes:
        proxy = f", through the proxy {report.proxy}" if report.proxy else ""
        subject = "With no config, the exporter" if report.config.state == "unusable" else "The exporter"
        hosts = ", ".join(report.hosts) or ("no vendor" if report.receivers else "no host")
        yield from _wrapped(f"{subject} would contact {hosts}{proxy}.")
        if receivers := [f"{each.name} ({each.service})" if each.service else each.name for each in report.receivers]:
            yield from _wrapped(f"It would send to these receivers: {', '.join(receivers)}.")
        yield from (f"It would run {program}." for program in report.programs)


def _finding(finding: Finding, report: Report) -> Iterator[str]:
    where = f" ({_names(finding.profiles, report)})" if finding.profiles else ""
    yield from _wrapped(f"{finding.severity.upper()}{where}: {finding.message}")
    if finding.config:  # not indented, so that they can be pasted
        yield from ["", *finding.config.splitlines()]


def _verdict(report: Report) -> Iterator[str]:
    counts = Counter(each.severity for each in report.findings)
    found = [counted(counts[severity], severity) for severity in ("error", "warning") if counts[severity]]
    if not found:
        yield "Nothing to fix."
    elif report.ok:
        yield f"{' and '.join(found)}. The exporter works as it is."
    else:
        yield f"{' and '.join(found)}."


def _names(profiles: Sequence[str], report: Report) -> str:
    return "all profiles" if len(profiles) == len(report.profiles) > 2 else ", ".join(profiles)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(_inert(text), _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
