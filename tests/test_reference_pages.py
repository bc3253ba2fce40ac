"""docs/metrics.md and docs/configuration.md say what the code does."""

import re
import runpy

import click
import pytest
import yaml

from lens_exporter.commands import COMMANDS, main
from lens_exporter.config import Config, LabelLimits, load_config
from lens_exporter.config.web import WebConfig
from tests.support import ROOT

CONFIGURATION = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
*EXAMPLES, WEB_EXAMPLE = re.findall(r"```yaml\n(.*?)```", CONFIGURATION, re.DOTALL)
PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")}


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

    examples = [*map(load, EXAMPLES)]
    (default_limits,) = (each for each in examples if each.model_fields_set == {"label_limits"})
    assert {key for example in examples for key in example.model_fields_set} == Config.model_fields.keys() - {
        "rules_file",
        "thresholds",
        "brake",
        "fleet_budgets",
        "daily_fleet_budgets",
    }
    assert WebConfig.model_validate(yaml.safe_load(WEB_EXAMPLE)).has_auth
    assert default_limits.label_limits.model_dump(exclude_unset=True) == LabelLimits().model_dump()


@pytest.mark.parametrize("config", [Config, WebConfig])
def test_every_key_is_in_a_table_or_an_example(config):
    schema = config.model_json_schema()
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section.get("properties", ())}
    text = CONFIGURATION + PAGES["alerts.md"] + PAGES["pages.md"] + PAGES["brake.md"]
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE))
    thresholds = re.findall(r"`(\w+)`: ", PAGES["alerts.md"])
    assert keys - {*thresholds, *re.findall(r"(\w+)`", first_cells), *re.findall(r"(?m)^  (\w+):", text)} == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_listed_with_its_default(name):
    (row,) = re.findall(rf"^\| `lens-exporter (?:[^|]*`)?{name}`.*", CONFIGURATION, re.MULTILINE)
    text = CONFIGURATION + "".join(PAGES[page] for page in re.findall(r"\((\w+\.md)", row))
    for option in main.get_command(click.Context(main), name).params:
        if isinstance(option, click.Option):
            assert [flag for flag in [*option.opts, *option.secondary_opts] if f"`{flag}" not in text] == []
            if isinstance(option.default, str) and option.show_default:
                assert re.search(rf"`{option.opts[0]}.*`{option.default}`", text), option.opts


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("lens_exporter/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {file}#{anchor}"
