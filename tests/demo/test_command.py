"""`lens-exporter demo` as a user runs it."""

import shlex
import signal
import time

import pytest

from tests.support import Clock, fingerprint
from tests.support.hermes import Hermes
from tests.support.process import ANY_PORT, EXPORTER

MARK = "lens-exporter-demo.lock"


@pytest.fixture
def start(processes):
    return lambda *flags: processes.start(*EXPORTER, "demo", *ANY_PORT, *flags)


@pytest.fixture
def refusal(cli):
    def refused(*flags):
        result = cli.run("demo", *ANY_PORT, *flags)
        assert result.exit_code == 1
        return result.stderr

    return refused


def test_a_kept_demo_lives_beside_a_real_home_and_other_commands_can_reach_it(
    start,
    refusal,
    processes,
    private_user,
    tmp_path,
):
    Hermes(private_user / ".hermes", Clock(time.time() - 60)).session(model="real-model").turn(12)
    (private_user / ".config/lens-exporter").mkdir(parents=True)
    (private_user / ".config/lens-exporter/config.yaml").write_text("this would be refused")
    before = fingerprint(private_user)
    kept, changes = tmp_path / "an earlier demo", tmp_path / "changes.yaml"
    (kept / "hermes/profiles/earlier").mkdir(parents=True)
    for name in (MARK, "notes.txt", "hermes/profiles/earlier/config.yaml"):
        (kept / name).touch()
    changes.write_text("thresholds: {repeated_calls: 9}\nvendors: {opt_ins: [scrapecreators]}")

    demo = start("--dir", kept, "--config.file", changes, "--poll.interval", "1s").ready()
    first = demo.scrape()
    assert "DEMO: every session, cost and vendor reading here is made up" in demo.log
    assert first.sum("lens_exporter_demo_info") == 1
    assert set(first.by("profile", "lens_profile_info")) == {
        "default",
        "coder",
        "research",
        "ops",
        "travel",
        "helpdesk",
    }
    assert "real-model" not in first.text
    assert first.sum("lens_alert_threshold", profile="ops", threshold="repeated_calls") == 9
    assert first.sum("lens_budget_limit_usd", name="research") == 40
    assert first.nonzero("vendor", "lens_vendor_status", status="opt_in_needed") == {"scrapecreators": 1}
    assert demo.scrape_when(lambda scrape: scrape.tool_calls > first.tool_calls).down() == set()
    assert "another demo is running in it" in refusal("--dir", kept)

    def suggested(command):
        ran = processes.start(*EXPORTER, *shlex.split(demo.logged(f'try: lens-exporter ({command} .*)"')[1]))
        assert ran.wait() == 0, ran.log
        return ran.output

    suggested("test-alert")
    demo.scrape_when(lambda scrape: scrape.sum("lens_exporter_test_alert_info") == 1)

    assert demo.stop(signal.SIGINT) == 0
    assert "openrouter" in suggested("digest")
    assert {path.name for path in kept.iterdir()} == {MARK, "notes.txt", "config.yaml", "hermes", "state"}
    assert fingerprint(private_user) == before


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_stop_while_the_history_is_written_leaves_nothing(stop, start, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    demo = start()
    demo.until(lambda: [*tmp_path.glob("*/hermes/state.db")])
    assert demo.stop(stop) == 0
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize(
    ("place", "said"),
    [
        (".", "neither empty nor an earlier demo's"),
        ("hermes", "neither empty nor an earlier demo's"),
        ("hermes/profiles/demo", "inside the Hermes home"),
        ("hermes/config.yaml", "Not a directory"),
    ],
)
def test_any_other_folder_is_refused_and_left_alone(place, said, refusal, hermes, tmp_path):
    before = fingerprint(tmp_path)
    assert said in refusal("--dir", tmp_path / place)
    assert fingerprint(tmp_path) == before


def test_a_link_in_an_earlier_demo_is_not_followed(refusal, hermes, tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept" / MARK).touch()
    (tmp_path / "kept/hermes").symlink_to(hermes.home)
    before = fingerprint(hermes.home)
    assert "symbolic link" in refusal("--dir", tmp_path / "kept")
    assert fingerprint(hermes.home) == before


@pytest.mark.parametrize(("name", "said"), [("config.yaml", "a copy of it"), ("mine.yaml", "unknown key 'budget'")])
def test_a_config_that_cannot_be_used_costs_no_earlier_demo(name, said, refusal, tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / MARK).touch()
    (tmp_path / name).write_text("budget: 5")
    before = fingerprint(tmp_path)
    assert said in refusal("--dir", tmp_path, "--config.file", tmp_path / name)
    assert fingerprint(tmp_path) == before
