"""Write the files."""

from collections.abc import Mapping
from pathlib import Path

from scripts.alerts import alertmanager, manual, rules

ROOT = Path(__file__).resolve().parents[2]


def render() -> dict[Path, str]:
    return {
        ROOT / "alerts/lens-exporter.rules.yml": rules.rule_file(advisory=False),
        ROOT / "alerts/advisory.rules.yml": rules.rule_file(advisory=True),
        ROOT / "alerts/service-levels.rules.yml": rules.rule_file(service_levels=True),
        **_filled("alerts/alertmanager.yml", {"routes": alertmanager.routes(), "mutes": alertmanager.inhibit_rules()}),
        **_filled("docs/alerts.md", {"tables": manual.tables()}),
        **_filled("lens_exporter/web/runbook.md", {"entries": manual.runbook_entries()}),
    }


def _filled(name: str, parts: Mapping[str, str]) -> dict[Path, str]:
    """A file that is written by hand, with each part put between the two comment lines that name it."""
    lines = (ROOT / name).read_text(encoding="utf-8").splitlines(keepends=True)
    for part, text in parts.items():
        first, last = (number for number, line in enumerate(lines) if f"generated {part}" in line)
        lines[first + 1 : last] = [text]
    return {ROOT / name: "".join(lines)}


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text, encoding="utf-8", newline="\n")
