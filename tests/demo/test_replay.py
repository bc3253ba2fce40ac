"""The weeks before the demo opens, polled as they pass. `LENS_TEST_REPLAY=DAYS,SECONDS` replays more, or more often."""

import os
from contextlib import closing

from lens_exporter.alerts.catalogue import ALERTS
from lens_exporter.alerts.evaluation import holding
from lens_exporter.demo.folder import Folder
from lens_exporter.demo.history import demo_config, write_config
from lens_exporter.demo.incidents import PAST_RUNAWAYS
from lens_exporter.demo.world import World
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.poller import Poller, PollOptions
from tests.support import DAY, HOUR, MINUTE, NOON

DAYS, STEP = map(int, os.environ.get("LENS_TEST_REPLAY", "12,14407").split(","))
DEFAULT_ALERTS = [alert for alert in ALERTS if not alert.is_advisory]
FIRST_SCENE = NOON - 10 * MINUTE
RUNAWAYS = [NOON - age for age in PAST_RUNAWAYS]
# How long after the start of a runaway each kind of alert may tell of it.
RUNAWAY_ALERTS = {"LensRunaway": HOUR, "LensToolFailing": HOUR, "LensDailySpend": DAY + HOUR}


def is_declared(raised, at):
    name, labels = raised.alert.name, raised.series.labels
    if name == "LensQuotaRunningOut":
        return labels["vendor"] == "codex" and at > NOON - 4 * DAY
    return raised.profile == "coder" and any(
        name.startswith(kind) and 0 <= at - start <= seconds
        for kind, seconds in RUNAWAY_ALERTS.items()
        for start in RUNAWAYS
    )


def test_the_ordinary_weeks_raise_no_default_alert(tmp_path):
    """It is stricter than the rules: a condition counts at once, with no wait, and even if another mutes it."""
    folder = Folder.at(tmp_path)
    world, begin = World(folder.home, NOON), NOON - DAYS * DAY + STEP
    write_config(folder, openrouter_budget=1_000)
    in_runaways = [start + 3 * MINUTE for start in RUNAWAYS if start > begin]
    options = PollOptions(interval=STEP, vendor_transport=world.vendors, is_demo=True)
    undeclared, runaways_seen = [], []
    with closing(Ledger(folder.state)) as ledger:
        poller = Poller(folder.home, ledger, demo_config(folder), world, options)
        for at in sorted([*range(int(begin), int(FIRST_SCENE), STEP), *in_runaways]):
            world.live_until(at)
            poller.poll()
            poller.settle_vendors(wait=True)
            for each in holding(poller.observed.metrics, DEFAULT_ALERTS):
                if not is_declared(each, at):
                    undeclared.append(
                        f"day {(at - NOON) / DAY:.3f} {each.alert.name}: {each.words(each.alert.summary)}"
                    )
                elif each.alert.name == "LensRunawayCost":
                    runaways_seen.append(at)
    assert not undeclared, "\n".join(undeclared)
    assert {*runaways_seen} >= {*in_runaways}
