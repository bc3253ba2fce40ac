"""Limits with no working plugin behind them are an error, as their owner believes that they are safe."""

from collections.abc import Sequence
from pathlib import Path

from lens_exporter.alerts.phrases import BRAKE_CAUSES, BRAKE_CURES
from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.config import Config
from lens_exporter.doctor.profiles import Seen
from lens_exporter.doctor.report import Report
from lens_exporter.model.holds import BUDGET_LIMIT
from lens_exporter.sources.hermes.brake import BrakeSetup, InstalledBrake, setup_fault
from lens_exporter.sources.hermes.homes import Found


def check_brake(
    report: Report, config: Config, seen: Sequence[Seen], homes: Found, state_dir: Path, now: float
) -> None:
    brake, gateways = config.brake, {each.profile: each.gateway for each in seen if each.gateway}
    setups = {
        each.profile.name: BrakeSetup(
            InstalledBrake(each.profile.home), each.settings, serving_gateway(each.profile, gateways)
        )
        for each in seen
    }
    for each in seen:
        name = each.profile.name
        if brake.must_stop(name, each.job_names):
            if fault := setup_fault(name, setups, state_dir, now):
                cure = BRAKE_CURES[fault].format(hermes_p=homes.hermes_for(each.profile))
                report.add("error", "brake", f"the brake would stop nothing, as {BRAKE_CAUSES[fault]}. {cure}", [name])
            if "store" in report.collectors_off:
                report.add("error", "brake", "the brake would stop nothing, as the store's collector is off.", [name])
        elif brake.is_on and brake.is_dry_run(name):
            report.add("info", "brake", "the brake only reports, as `dry_run` is set.", [name])
        elif setups[name].plugin.settings() and not brake.is_on:
            message = "the brake's plugin is installed, but the config has no limit under `brake`."
            report.add("warning", "brake", message, [name])
        if BUDGET_LIMIT in brake.of_profile(name) and not config.budget_limits():
            message = f"`brake.{BUDGET_LIMIT}` has no effect, as nothing is set under `budgets` or `daily_budgets`."
            report.add("warning", "brake", message)
