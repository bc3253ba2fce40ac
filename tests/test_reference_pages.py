"""The manual says what the code does."""

import re
import runpy

import click
import pytest

from lens_exporter.commands import COMMANDS, main
from lens_exporter.config import Config, LabelLimits
from lens_exporter.config.file import load_file
from lens_exporter.config.web import WebConfig
from tests.support import ROOT

PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")}
README = (ROOT / "README.md").read_text(encoding="utf-8")
MANUAL = README + "".join(PAGES.values())
WALK_THROUGHS = "one-machine.md", "prometheus.md", "team.md"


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


def examples():
    """Each example in YAML, but for those of Prometheus's own config."""
    return [text for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL) if "scrape_configs" not in text]


def test_the_examples_load(tmp_path):
    def load(example):
        (tmp_path / "config.yaml").write_text(example)
        keys = WebConfig if "basic_auth_users" in example else Config
        return load_file(keys, tmp_path / "config.yaml", "--config.file")

    (default_limits,) = (each for each in [*map(load, examples())] if each.model_fields_set == {"label_limits"})
    assert default_limits.label_limits.model_dump(exclude_unset=True) == LabelLimits().model_dump()


@pytest.mark.parametrize("config", [Config, WebConfig])
def test_every_key_is_in_a_table_or_an_example(config):
    schema = config.model_json_schema()
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section.get("properties", ())}
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", MANUAL.replace(PAGES["metrics.md"], ""), re.MULTILINE))
    thresholds = re.findall(r"`(\w+)`: ", PAGES["alerts.md"])
    shown = re.findall(r"(\w+):", "".join(examples()) + PAGES["verdicts.md"])
    assert keys - {*thresholds, *re.findall(r"(\w+)`", first_cells), *shown} == set()


def test_every_command_that_the_manual_gives_exists_with_its_flags():
    given = re.findall(r"(?m)(?:^|`|exec (?:-T )?lens-exporter )lens-exporter ([a-z][^`#\n>]*)", MANUAL)
    for name, *words in map(str.split, given):
        command = main.get_command(click.Context(main), name)
        assert command, name
        if isinstance(command, click.Group) and words and words[0] in command.commands:
            command = command.commands[words[0]]
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags, name
    assert len(given) > 30


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_named(name):
    assert re.search(rf"`{name}`|lens-exporter {name}\b", MANUAL)


@pytest.mark.parametrize("page", WALK_THROUGHS)
def test_a_newcomer_meets_no_word_of_ours_before_its_meaning(page):
    """The one that is explained heads a table's row, so it has a capital."""
    assert f"(docs/{page})" in README
    assert re.findall(r"\b(?:cash|lanes?|stores?|ledger|booked)\b", README + PAGES[page]) == []


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("lens_exporter/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {file}#{anchor}"
