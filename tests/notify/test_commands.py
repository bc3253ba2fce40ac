"""The notifier as a user runs it."""

import json
import random
import signal
import time

import pytest
from click.testing import CliRunner

from lens_exporter.commands import main
from tests.support.inbox import SECRET
from tests.support.process import EXPORTER, eventually, exporter_after


@pytest.fixture
def config(tmp_path):
    def write(notify):
        (path := tmp_path / "config.yaml").write_text(f"notify: {notify}")
        return "--config.file", path

    return write


@pytest.fixture
def run(processes, home, state):
    def run(command, *flags):
        process = processes.start(*EXPORTER, command, "--hermes.home", home, "--state.dir", state, *flags)
        return process.wait(), process.output + process.log

    return run


def test_from_the_test_to_a_silence_to_a_runaway(
    live_hermes, home, state, processes, inbox, other_inbox, config, run, tmp_path, monkeypatch
):
    (tmp_path / "url").write_text(f"\ufeff{inbox.url}\r\n")
    monkeypatch.setenv("TEAM_URL", other_inbox.url)
    other_inbox.status = 401
    flags = config(f"{{urls: [{{file: {tmp_path / 'url'}}}, {{variable: TEAM_URL, name: team}}]}}")
    server = processes.serve(
        home, state, *flags, "--log.level=debug", "--web.external-url=https://lens.example/x"
    ).ready()

    code, said = run("test-alert")
    assert (code, inbox.headings) == (1, ["Test"])
    assert "url: the test arrived." in said
    assert "team: the test did not arrive: it answered HTTP 401 (Unauthorized)." in said
    page = server.until(lambda: "HTTP 401" in (text := server.get("/x/").body.decode()) and text)

    code, doctor = run("doctor", *flags)
    assert "It would send to these receivers: url (JSON), team (JSON)." in doctor
    assert SECRET not in server.log + page + said + doctor + server.get("/x/metrics").body.decode()

    assert "LensRunawayCost is silenced until" in run("silence", "1h", "--alert", "lensrunawaycost")[1]
    server.until(lambda: b"is silenced until" in server.get("/x/").body)
    live_hermes.session("s1").turn(2)
    server.until(lambda: b"Runaway in" in server.get("/x/").body)
    assert run("silence")[0] == 0
    assert inbox.headings == ["Test"]
    assert run("silence", "off") == (0, "Nothing is silenced.\n")
    (runaway,) = server.until(lambda: inbox.naming("Runaway"))
    assert runaway.body.endswith("\nhttps://lens.example/x/sessions/default/s1?alert=LensRunawayCost")


def test_the_test_is_sent_even_with_no_exporter_running(live_hermes, inbox, config, run):
    code, said = run("test-alert", *config(f"{{urls: ['{inbox.url}']}}"))
    assert (code, inbox.headings) == (0, ["Test"])
    assert "no exporter is running" in said


def test_through_refusals_and_kills_each_alert_arrives(live_hermes, home, state, processes, inbox, config):
    flags, chance = config(f"{{urls: ['{inbox.url}']}}"), random.Random(14)
    names, kills = [], []
    for round_number in range(5):
        inbox.status = 503 if round_number in (1, 2) else 200
        server = processes.serve(home, state, *flags).ready()
        for _ in range(3):
            names.append(f"run{len(names):02}")
            live_hermes.session(names[-1]).turn(2)
            time.sleep(chance.uniform(0, 0.25))
        kills.append(time.time())
        server.stop(signal.SIGKILL)
    server = processes.serve(home, state, *flags).ready()
    eventually(lambda: all(map(inbox.naming, names)))
    assert server.stop() == 0

    # Only the last message before a kill can have been sent and not recorded.
    last_before_kills = [[each for each in inbox.got if each.at < kill + 0.2][-1:] for kill in kills]
    for name in names:
        assert all([each] in last_before_kills for each in inbox.naming(name)[:-1])


def test_with_no_notify_nothing_of_it_is_imported(live_hermes, home, state, processes):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    server = processes.serve(home, state, command=exporter_after(listing)).ready()
    server.get("/")
    server.stop()
    modules = server.output.split()
    assert "flask" in modules
    assert [each for each in modules if each.startswith(("apprise", "requests", "lens_exporter.notify"))] == []


@pytest.mark.parametrize(
    ("notify", "cause"),
    [
        (f"{{urls: ['ntfy://a', 'nope://{SECRET}']}}", "notify.urls[2]: apprise does not know"),
        (f"{{urls: '{SECRET}'}}", "notify.urls[1]: apprise does not know"),
        (f"{{urls: ['tgram://123456:{SECRET}']}}", "notify.urls[1]: it names no chat"),
        (f"\n  urls:\n  - ntfy: //{SECRET}", "unknown key 'notify.urls[1].ntfy'"),
        (f"\n  urls:\n  - ntfy://{SECRET}:", "notify.urls[1]: put the URL in quotes"),
        (f"{{urls: [{{variable: 'ntfy://{SECRET}'}}]}}", "must be the name of an environment variable"),
        (f"{{urls: [{{file: 'ntfy://{SECRET}'}}]}}", "must be a full path"),
        (f"{{urls: [{{url: 'ntfy://a', name: 'ntfy://{SECRET}'}}]}}", "notify.urls[1].name"),
        ("{urls: [{url: 'ntfy://a', min_severty: critical}]}", "did you mean 'min_severity'"),
        ("{hermes_telegram: {botof: x}}", "did you mean 'bot_of'"),
        (f"{{hermes_telegram: '123:{SECRET}'}}", "write true or false"),
        (f"{{dead_mans_switch: 'ftp://{SECRET}'}}", "notify.dead_mans_switch: it must be an address"),
        (f"{{'ntfy://{SECRET}': }}", "notify: put the URL"),
        (f"'ntfy://{SECRET}'", "notify must hold keys and values"),
        ("{quiet_hours: night}", "23:00-07:00"),
    ],
)
def test_a_bad_entry_is_named_and_its_secret_is_not(hermes, home, state, config, notify, cause):
    flags = [*map(str, ("--hermes.home", home, "--state.dir", state, *config(notify)))]
    result = CliRunner().invoke(main, ["once", *flags])
    assert result.exit_code == 1
    assert cause in result.output
    findings = json.loads(CliRunner().invoke(main, ["doctor", "--format=json", *flags]).stdout)["findings"]
    assert [each for each in findings if each["severity"] == "error"]
    assert SECRET not in result.output + str(findings)


def test_serve_does_not_start_without_a_variable_that_it_needs(live_hermes, config, run):
    code, said = run("serve", *config("{urls: [{variable: NO_SUCH_URL}]}"))
    assert code == 1
    assert "notify.urls[1]: the variable NO_SUCH_URL is not set" in said
