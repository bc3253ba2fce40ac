"""Write the rule files."""

from pathlib import Path

import yaml

from scripts.alerts import advisory, exporter, services, spending, vendors

FOLDER = Path(__file__).resolve().parents[2] / "alerts"
FILES = {
    "lens-exporter.rules.yml": {
        "lens-sessions": spending.SESSIONS,
        "lens-budgets": spending.BUDGETS,
        "lens-vendors": vendors.ALERTS,
        "lens-gateways": services.GATEWAYS,
        "lens-cron": services.CRON,
        "lens-failures": services.FAILURES,
        "lens-exporter": exporter.ALERTS,
    },
    "advisory.rules.yml": {"lens-advisory": advisory.ALERTS},
}
_HEADER = """\
# Needs Prometheus 2.42 or later. To tune an alert or turn it off, set `thresholds` in the exporter's config.
# Generated from scripts/alerts/ by `make docs`.
"""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def render(file: str) -> str:
    groups = [{"name": name, "rules": [alert.rule() for alert in alerts]} for name, alerts in FILES[file].items()]
    return _HEADER + yaml.dump({"groups": groups}, Dumper=_Dumper, sort_keys=False, width=1_000)


if __name__ == "__main__":
    for each in FILES:
        (FOLDER / each).write_text(render(each), encoding="utf-8", newline="\n")
