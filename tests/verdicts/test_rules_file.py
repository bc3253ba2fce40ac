"""Rules in the config file, and in the export that it names."""

import json

import pytest

from lens_exporter.common.errors import ExporterError
from lens_exporter.config import load_config

EXPORT = {"rules": [{"id": "cite", "type": "cite_when_searching"}, {"id": "odd", "then": [{"kind": "sing"}]}]}


@pytest.fixture
def load(tmp_path):
    def load(config, export=EXPORT):
        (tmp_path / "export.json").write_text(export if isinstance(export, str) else json.dumps(export))
        (tmp_path / "config.yaml").write_text(config)
        return load_config(tmp_path / "config.yaml", required=True)

    return load


def test_an_export_beside_the_config_is_graded_with_the_written_rules(load, hermes, exporter, caplog):
    session = hermes.session()
    for reply in ("see https://example.org", "trust me", "really"):
        session.prompt()
        session.tool("web_search")
        session.reply(reply)
    exporter.start()
    exporter.poller.reload(load("rules_file: export.json\nrules: {loops: {preset: no_loops}}"))
    assert "export.json: rule odd is left out: then[1].kind: it is unknown" in caplog.text
    assert exporter.poll().by("rule", "lens_rule_verdicts", verdict="pass") == {"cite": 1, "loops": 3}

    exporter.poller.reload(load("rules_file: export.json", [{"id": "text", "then": [{"kind": "ends_with_text"}]}]))
    assert exporter.poll().by("rule", "lens_rule_verdicts", verdict="pass") == {"text": 3}


def test_a_name_that_is_not_valid_text_is_still_scraped(load, hermes, exporter):
    exporter.start()
    exporter.poller.reload(load("rules_file: export.json", [{"id": "a", "name": "x\ud83d", "type": "no_loops"}]))
    assert exporter.poll().by("rule", "lens_rule_info") == {"a": 1}


@pytest.mark.parametrize(
    ("config", "export", "problem"),
    [
        ("rules_file: gone.json", EXPORT, r"rules_file: cannot read .*gone\.json"),
        ("rules_file: [a, b]", EXPORT, "rules_file: write the path of one JSON file"),
        ("rules_file: export.json", '{"rules": [', r"rules_file: .*export\.json is no export.*not valid JSON"),
        ("rules_file: export.json", {"sessions": []}, "rules_file: .*must hold"),
        ("rules_file: export.json\nrules: {cite: {preset: no_loops}}", EXPORT, "rules_file: the id 'cite' is also"),
        ("rules: {a: {then: [user_says: x]}}", EXPORT, r"rules: a\.then\[1\]: unknown name 'user_says'"),
    ],
)
def test_a_mistake_is_a_config_error(load, config, export, problem):
    with pytest.raises(ExporterError, match=problem):
        load(config, export)
