"""Write cases for `promtool test rules`, and run them. Samples are a minute apart, and the clock starts at 0."""

import json
import subprocess

import yaml

from tests.support import ROOT, program

RULE_FILES = sorted((ROOT / "alerts").glob("*.rules.yml"))
RULES = [rule for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"] for rule in group["rules"]]
END = 100  # minutes
HOST = {"job": "lens-exporter", "instance": "a", "team": "red"}  # `team` is a target label of the user's own


def ago(seconds):
    """A timestamp that is always so old."""
    return f"{-seconds}+60x{END}"


def ahead(seconds):
    return ago(-seconds)


def rising(per_minute):
    return f"0+{per_minute}x{END}"


def steps(*values_and_minutes):
    """A value for so many minutes, then the next; None is a gap, as when a scrape fails."""
    pairs = zip(values_and_minutes[::2], values_and_minutes[1::2], strict=True)
    return " ".join(
        " ".join(["stale", *["_"] * (minutes - 1)] if value is None else [str(value)] * minutes)
        for value, minutes in pairs
    )


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(value)}" for key, value in labels.items()) + "}"


def inputs(series, host=HOST):
    """From `name{labels}` or `name`, with a number or promtool's notation. None leaves the series out."""
    own = selector("", host)[1:-1]
    return [
        {
            "series": name.replace("{", f"{{{own},", 1) if "{" in name else f"{name}{{{own}}}",
            "values": values if isinstance(values, str) else f"{values}+0x{END}",
        }
        for name, values in series.items()
        if values is not None
    ]


def equals(expr, minute, *labels_and_values):
    samples = [{"labels": selector("", labels), "value": value} for labels, value in labels_and_values]
    return {"expr": f"({expr}) + 0", "eval_time": f"{minute}m", "exp_samples": samples}


def firing(alert, minute, count=1):
    """The check that so many alerts, whose names match, fire."""
    return equals(f'count(ALERTS{{alertname=~"{alert}", alertstate="firing"}}) or vector(0)', minute, ({}, count))


def case(name, series, *checks):
    return {
        "name": name,
        "interval": "1m",
        "input_series": series,
        "promql_expr_test": [each for each in checks if "expr" in each],
        "alert_rule_test": [each for each in checks if "alertname" in each],
    }


def run(folder, *cases, interval="1m"):
    """With the shipped rules that the cases name, as the others would take most of the time."""
    text = json.dumps(cases)
    wanted = ("instance:", "vendor:", "fleet:") if "fleet" in text.lower() else ()
    if "lens_messages_answered_total" in text:
        wanted += ("platform:",)
    recorded = [rule for rule in RULES if rule.get("record", "").startswith(wanted)]
    alerts = [rule for rule in RULES if rule.get("alert", "\0") in text]
    (folder / "rules.yml").write_text(json.dumps({"groups": [{"name": "named", "rules": recorded + alerts}]}))
    tests = {"rule_files": ["rules.yml"], "evaluation_interval": interval, "tests": cases}
    (folder / "cases.yml").write_text(json.dumps(tests))
    done = subprocess.run([program("promtool"), "test", "rules", folder / "cases.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
