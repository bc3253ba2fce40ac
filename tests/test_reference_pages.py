"""docs/metrics.md and docs/configuration.md say what the code does."""

import re
import runpy

import click
import pytest
import yaml

from lens_exporter.commands import main
from lens_exporter.config import Config, LabelLimits, load_config
from tests.support import ROOT

CONFIGURATION = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```yaml\n(.*?)```", CONFIGURATION, re.DOTALL)


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "scripts" / "metric_reference.py"))


def test_the_metric_reference_is_up_to_date(generator):
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["render"](), "run `make docs`"


def test_the_metric_reference_has_what_is_served(generator, recording, exporter):
    page = generator["render"]()
    for family in exporter.poll().families:
        if family.name.startswith("lens_"):
            (labels,) = re.findall(rf"\| `{family.name}(?:_total)?` \| {family.type} \|(.*?)\|", page)
            for label, value in {pair for sample in family.samples for pair in sample.labels.items()}:
                assert label == "le" or f"`{label}`" in labels
                if label in generator["CLOSED_LABELS"]:
                    assert f"`{value}`" in re.search(rf"^\| `{label}` .*", page, re.MULTILINE)[0]


def test_the_examples_load(tmp_path):
    def load(example):
        (tmp_path / "config.yaml").write_text(example)
        return load_config(tmp_path / "config.yaml", required=True)

    _, default_limits, *_ = examples = [*map(load, EXAMPLES)]
    assert {key for example in examples for key in example.model_fields_set} == Config.model_fields.keys() - {
        "rules_file"
    }
    assert default_limits.label_limits.model_dump(exclude_unset=True) == LabelLimits().model_dump()


def test_every_key_is_in_a_table_or_a_list_of_defaults():
    schema = Config.model_json_schema()
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section["properties"]}
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", CONFIGURATION, re.MULTILINE))
    assert keys - {*re.findall(r"`(\w+)`", first_cells), *yaml.safe_load(EXAMPLES[1])["label_limits"]} == set()


def test_every_command_and_flag_is_listed_with_its_default():
    rows = re.findall(r"^\| (`--.*?) \| (.*?) \|", CONFIGURATION, re.MULTILINE)
    listed = {flag: default for flags, default in rows for flag in re.findall(r"`(--[\w.-]+)", flags)}
    options = [option for command in main.commands.values() for option in command.params]
    assert listed.keys() == {flag for option in options for flag in [*option.opts, *option.secondary_opts]}
    for option in options:
        if isinstance(option, click.Option) and isinstance(option.default, str):
            assert listed[option.opts[0]] == f"`{option.default}`"
    assert [name for name in main.commands if f"| `lens-exporter {name}" not in CONFIGURATION] == []
