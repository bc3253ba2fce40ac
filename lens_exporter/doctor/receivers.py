"""The receivers under `notify`. Nothing is sent to them."""

from collections.abc import Sequence

from lens_exporter.config.notify import Notify, SecretUrl
from lens_exporter.doctor.report import Receiver, Report
from lens_exporter.model.profiles import Profile


def check_notify(report: Report, section: Notify, profiles: Sequence[Profile]) -> None:
    if not section.is_on:
        return
    from lens_exporter.notify.addresses import NoUrl
    from lens_exporter.notify.checks import check_receivers  # loads apprise

    for each in check_receivers(section, profiles):
        report.receivers.append(Receiver(each.name, each.service or None))
        if isinstance(each.error, NoUrl) and isinstance(each.entry, SecretUrl) and each.entry.variable:
            report.add("warning", "notify", f"{each.place}: {each.error} here. The exporter does not start without it.")
        elif each.error:
            report.add("error", "notify", f"{each.place}: {each.error}.")
