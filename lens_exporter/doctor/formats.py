"""Name each fact that could not be read, with the version of Hermes that wrote it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from lens_exporter.doctor.report import ProfileFacts, Report, Unreadable
from lens_exporter.model.profiles import UnreadableFact


def report_unreadable(report: Report, profile: ProfileFacts, facts: Iterable[UnreadableFact]) -> None:
    by_file: dict[str, list[str]] = defaultdict(list)
    for file, fact in facts:
        by_file[file.relative_to(Path(profile.home)).as_posix()].append(fact)
    for name, unread in by_file.items():
        profile.unreadable += [Unreadable(name, fact) for fact in unread]
        message = (
            f"cannot read {', '.join(unread)} in {name}, of {_hermes(profile)}. What rests on that is unknown, and the "
            "rest is read. Unless the file was edited by hand, upgrade lens-exporter, or report this message."
        )
        report.add("warning", "format", message, [profile.name])


def name_hermes_in_errors(report: Report, profile: ProfileFacts) -> None:
    """A whole file in an unknown format may be a later release's too."""
    for finding in report.findings:
        if finding.severity == "error" and finding.profiles == [profile.name] and "unknown format" in finding.message:
            finding.message = f"{finding.message.rstrip('.')}. This is {_hermes(profile)}."


def _hermes(profile: ProfileFacts) -> str:
    if profile.hermes_version:
        return f"Hermes {profile.hermes_version}"
    if profile.schema_version:
        return f"a Hermes with store schema {profile.schema_version}"
    return "a Hermes of unknown version"
