"""Play the weeks before the demo opens, and write the exporter's config for them."""

from contextlib import closing
from math import ceil

from lens_exporter.analysis.windows import calendar_periods
from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.config import Config, load_config
from lens_exporter.demo.files import replace_file
from lens_exporter.demo.folder import Folder
from lens_exporter.demo.world import World
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.health import Health
from lens_exporter.runtime.vendor_watch import VendorWatch
from lens_exporter.sources.hermes.home import find_profiles
from lens_exporter.sources.vendors.client import Client
from lens_exporter.sources.vendors.periods import WEEK

# To show how fast a balance falls, the ledger needs past readings. These are their ages when the demo opens.
_READING_AGES = [*range(31 * DAY, DAY, -2 * DAY), *range(DAY, 0, -3 * HOUR), HOUR, 0]
_CONFIG = """\
# Each start of the demo writes this file anew. To change a key, put it in a file of your own for --config.file.
log_timezone: UTC
fault_signatures: true
subscriptions:
  - provider: nous
route_labels:
  - {{model: "qwen3:*", label: Workstation}}
label_limits:
  skill: 5
teams:
  support: {{users: ["telegram:501", "telegram:502"], chats: ["telegram:-1001"], cron_jobs: [Inbox triage]}}
  payments: {{users: ["telegram:503"], projects: [billing-api, storefront]}}
  platform: {{profiles: [ops], projects: [data-pipeline, mobile-app]}}
  research: {{profiles: [research]}}
budgets: {{all: 250, openrouter: {openrouter_budget}, profiles: {{research: 40}}, teams: {{payments: 150}}}}
daily_budgets: {{all: 25}}
fleet_budgets: {{all: 300}}
vendors:
  opt_ins: [anthropic_usage, grok]
rules:
  cite-sources: {{name: Cite sources, preset: cite_when_searching}}
  no-loops: {{name: No loops, preset: {{no_loops: {{max: 25}}}}}}
  no-destructive-commands: {{name: No destructive commands, preset: no_destructive_args}}
  test-after-patching:
    name: Test after patching
    profile: coder
    when: [tool_called: patch]
    then: [call_tool: terminal]
"""
# These fit the made-up home, and with another `vendors` or `notify` the demo would use real keys.
_FIXED_KEYS = {"log_timezone", "vendors", "notify"}


def play_history(folder: Folder, opening: float) -> World:
    world = World(folder.home, opening)
    write_config(folder, openrouter_budget=1)
    with closing(Ledger(folder.state)) as ledger:
        client = Client(transport=world.vendors)
        vendors = VendorWatch(ledger, world, Health(world), client, enabled=True, may_ask=True)
        vendors.configure(demo_config(folder))
        for age in _READING_AGES:
            world.live_until(opening - age)
            vendors.watch(profiles := find_profiles(folder.home))
            for profile in profiles:
                vendors.read_credentials(profile)
            vendors.poll()
            vendors.settle(wait=True)
    write_config(folder, _budget_at_risk(world))
    return world


def write_config(folder: Folder, openrouter_budget: int) -> None:
    replace_file(folder.config, _CONFIG.format(openrouter_budget=openrouter_budget))


def demo_config(folder: Folder, changes: Config | None = None) -> Config:
    """Each top-level key that `changes` sets replaces the demo's."""
    keys = changes.model_fields_set - _FIXED_KEYS if changes else ()
    return load_config(folder.config, required=True).model_copy(update={key: getattr(changes, key) for key in keys})


def _budget_at_risk(world: World) -> int:
    """A budget between the month's spend so far and its forecast, so that it is at risk on any day."""
    now, month = world.opening, calendar_periods(world.opening, None)["month"]
    to_come = world.vendors.billed("openrouter", now - WEEK) * (month.end - now) / WEEK
    return ceil(world.vendors.billed("openrouter", month.start) + 0.7 * to_come)
