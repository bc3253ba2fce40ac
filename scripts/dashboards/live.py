"""What runs now, and the state of every profile, gateway, job, store and exporter."""

from scripts.dashboards import cron, exporters, gateways, kanban, sessions, storage
from scripts.dashboards.layout import Dashboard, Line
from scripts.dashboards.panels import graph
from scripts.dashboards.promql import By, in_step
from scripts.dashboards.style import AMOUNT, BAD, COUNT, GOOD, NOTABLE
from scripts.dashboards.tables import INSTANCE

DASHBOARD = Dashboard(
    "live",
    "Live and fleet",
    "What runs now, and are the gateways, jobs and stores well?",
    "6h",
    [
        Line(
            3,
            sessions.running_tile(),
            sessions.runaways_tile(),
            sessions.loops_tile(),
            sessions.waiting_tile(),
            gateways.faults_tile(),
            cron.faults_tile(),
            storage.faults_tile(),
            exporters.faults_tile(),
        ),
        "Sessions",
        Line(8, sessions.burning_table(sessions.SOURCE, sessions.PROJECT, sessions.MODEL, INSTANCE)),
        Line(8, sessions.TURNS),
        Line(
            7,
            graph(
                "Sessions running, by profile",
                "The most that ran at once in each step.",
                {"{{profile}}": By("profile").sum(f"max_over_time({in_step('lens_running_sessions')})")},
                COUNT,
                empty=sessions.NO_PROFILE,
            ),
            graph(
                "Turns finished per hour, by outcome",
                "Subagents' turns are included. A limited turn ran into Hermes's cap on iterations.",
                {"{{outcome}}": By("outcome").hourly("lens_turns_finished_total")},
                AMOUNT,
                empty="No turn has finished in this time range.",
                words={
                    "completed": ("Completed", GOOD),
                    "failed": ("Failed", BAD),
                    "interrupted": ("Interrupted", "gray"),
                    "limited": ("Limited", NOTABLE),
                    "abandoned": ("Abandoned", "dark-red"),
                },
            ),
        ),
        "Fleet",
        Line(8, sessions.PROFILES),
        Line(6, gateways.GATEWAYS, gateways.PLATFORMS),
        "Jobs",
        Line(9, cron.JOBS),
        Line(5, kanban.BOARDS, kanban.TASKS, widths=[10, 14]),
        "Hosts",
        Line(8, storage.STORES, storage.DISKS, widths=[14, 10]),
        Line(4, exporters.EXPORTERS),
    ],
)
