"""The dashboards as the files that are checked in."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from scripts.dashboards import cost, live, models, overview, quotas, service, tools

FOLDER = Path(__file__).resolve().parents[2] / "dashboards" / "grafana"
DASHBOARDS = [each.DASHBOARD for each in (overview, live, service, cost, quotas, models, tools)]


def render() -> dict[str, str]:
    encoder = JSONEncoder(indent=2, sort_keys=True, ensure_ascii=False)
    return {f"{each.name}.json": encoder.encode(each.build(DASHBOARDS)) + "\n" for each in DASHBOARDS}
