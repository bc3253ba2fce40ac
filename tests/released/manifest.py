"""Every name that users build on. `manifest.json` holds those of the last release.

Write it again only at a release: `python -m tests.released.manifest > tests/released/manifest.json`.
"""

import json
from collections import defaultdict
from contextlib import closing
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args
from unittest.mock import patch

import click
import yaml
from pydantic import BaseModel

from lens_exporter.collectors.catalogue import FAMILIES
from lens_exporter.commands import main
from lens_exporter.config import Config
from lens_exporter.config.web import WebConfig
from lens_exporter.demo.folder import Folder
from lens_exporter.demo.history import demo_config, play_history
from lens_exporter.doctor.report import Report as DoctorReport
from lens_exporter.ledger import Ledger
from lens_exporter.model.tallies import BUCKETS
from lens_exporter.reports.formats import as_csv, as_json
from lens_exporter.rules.catalogue import KINDS, PRESETS
from lens_exporter.runtime.poller import Poller, PollOptions
from lens_exporter.web import pages
from lens_exporter.web.app import create_app
from tests.reports.pages import LOCAL, Pages
from tests.support import MINUTE, NOON, ROOT


def families():
    described = {}
    for family in FAMILIES:
        profile = ["profile"] if family.by_profile else []
        described[family.name] = entry = {"type": family.type, "labels": _words([*profile, *family.labels])}
        if family.type == "histogram":
            entry["buckets"] = " ".join(map(str, BUCKETS[family.tally]))
        if family.lean_labels is not None:
            entry["lean_labels"] = _words([*profile, *family.lean_labels])
    return described


def rules(kind):
    """`kind` is `alert` or `record`."""
    files = [yaml.safe_load(path.read_bytes()) for path in (ROOT / "alerts").glob("*.rules.yml")]
    return sorted({rule[kind] for file in files for group in file["groups"] for rule in group["rules"] if kind in rule})


def commands(command=main, path="lens-exporter"):
    """Each command's flags, and the values that they take where those are a choice."""
    options = [each for each in command.params if isinstance(each, click.Option)]
    flags = [flag for option in options for flag in (*option.opts, *option.secondary_opts)]
    flags += [f"{option.opts[0]}={value}" for option in options for value in getattr(option.type, "choices", ())]
    described = {path: sorted(flags)}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            described |= commands(command.get_command(context, name), f"{path} {name}")
    return described


def keys_of(annotation, prefix=""):
    """The dotted keys of a config section or of doctor's report, through any lists and mappings."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        inner = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    elif is_dataclass(annotation) and annotation.__module__ == DoctorReport.__module__:
        inner = {field.name: field.type for field in fields(annotation)}
    else:
        return {key for argument in get_args(annotation) for key in keys_of(argument, prefix)}
    return {key for name, of in inner.items() for key in (prefix + name, *keys_of(of, f"{prefix}{name}."))}


def routes():
    parameters = {path: names for path, names, *_ in pages._VIEWS}
    return {rule.rule: sorted(parameters.get(rule.rule, [])) for rule in create_app(None, LOCAL).url_map.iter_rules()}


def report_formats():
    """The JSON fields and the CSV columns of every report that the demo's pages lead to."""
    json_fields, csv_columns = defaultdict(set), {}
    for report in _demo_reports():
        for key, value in json.loads(as_json(report)).items():
            inner = value if isinstance(value, dict) else ()
            json_fields[report.name] |= {key, *(f"{key}.{name}" for name in inner)}
        for table in report.sections:  # an empty one shows no fields in JSON
            json_fields[report.name] |= {f"{table.key}.{column.key}" for column in table.columns}
        if report.csv_section:
            csv_columns[f"{report.name}.{report.csv_section}"] = as_csv(report).splitlines()[0]
    return {name: sorted(found) for name, found in json_fields.items()}, csv_columns


def _demo_reports():
    with TemporaryDirectory() as scratch, patch.object(pages, "report_page", wraps=pages.report_page) as shown:
        folder = Folder.at(Path(scratch))
        world = play_history(folder, NOON)
        config = demo_config(folder, Config.model_validate({"pages": {"content": True}}))
        with closing(Ledger(folder.state)) as ledger:
            poller = Poller(folder.home, ledger, config, world, PollOptions(vendor_transport=world.vendors))
            for seconds in (5, 3 * MINUTE):
                world.live_until(NOON + seconds)
                poller.poll()
                poller.settle_vendors(wait=True)
            site = Pages(lambda: poller, world)
            site.crawl(alike=4)
            models = [row["model"] for row in site.json("/models")["models"]]
            site.text("/models", compare=models[:2])
    return [call.args[1] for call in shown.call_args_list]


def _words(names):
    return " ".join(sorted(names))


def describe():
    json_fields, csv_columns = report_formats()
    return {
        "families": families(),
        "alerts": rules("alert"),
        "recording_rules": rules("record"),
        "commands": commands(),
        "config_keys": sorted(keys_of(Config)),
        "web_config_keys": sorted(keys_of(WebConfig)),
        "rule_presets": sorted(PRESETS),
        "rule_checks": sorted(KINDS),
        "routes": routes(),
        "json_fields": json_fields | {"doctor": sorted({"ok", *keys_of(DoctorReport)})},
        "csv_columns": csv_columns,
    }


if __name__ == "__main__":
    print(json.dumps(describe(), indent=1, sort_keys=True))
