"""Gateways and platforms, judged from real files and real processes."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest

from tests.support import DAY, HOMES, HOUR, MINUTE, fingerprint
from tests.support.process import exporter_after

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fingerprints are Linux's")

INVISIBLE = {"pid": 2**22 + 1, "start_time": 4_242}  # above the kernel's highest pid
BROKEN = [("default", "gateway")]
MARK = "s3cret"


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def replace_file(path, content):
    path.parent.mkdir(exist_ok=True)
    incoming = path.with_name("incoming")
    incoming.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    incoming.replace(path)
    os.utime(path, ns=(time.time_ns(),) * 2)  # the file system's own clock is too coarse to tell two writes apart


def record(hermes, identity=INVISIBLE, state="running", age=0, **fields):
    document = {"kind": "hermes-gateway", "gateway_state": state, "updated_at": iso(hermes.clock.now - age)}
    replace_file(hermes.home / "gateway_state.json", document | identity | fields)


def beat(hermes, identity=INVISIBLE, age=0, started=None):
    now = hermes.clock.now
    document = {"pid": identity["pid"], "updated_at": iso(now - age), "start_time": started or now - 30 * DAY}
    replace_file(hermes.home / "state" / "gateway.heartbeat", document)


def platform(at, state="connected", **fields):
    return {"state": state, "updated_at": iso(at), **fields}


def verdict(scrape, profile="default"):
    (state,) = scrape.nonzero("state", "lens_gateway_state", profile=profile)
    return scrape.sum("lens_gateway_up", profile=profile), state


def platforms(scrape, profile="default"):
    return scrape.by("platform", "lens_platform_up", profile=profile)


def start_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])


class Child(subprocess.Popen):
    """A shell with any command line. It ends when its input closes."""

    def __init__(self, name="/opt/bin/hermes", *arguments, wrapper=()):
        command = [*wrapper, name, "-c", "echo up; read line", *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__(command, executable=None if wrapper else "/bin/sh", **pipes)
        self.is_running = bool(self.stdout.readline())
        self.identity = {"pid": self.pid, "start_time": start_ticks(self.pid)}

    def crash(self):
        self.kill()
        self.wait()


@pytest.fixture
def spawn(clock):
    """Processes start at the real time, so the test's clock goes to a minute after it."""
    clock.now = time.time() + MINUTE
    with ExitStack() as children:
        yield lambda *command, **options: children.enter_context(Child(*command, **options))


def test_recorded_gateways_agree_with_the_truth(recording, exporter, home):
    before, truth = fingerprint(home), recording.truth["gateways"]
    scrape = exporter.poll(after=10 * MINUTE)
    served = {profile: each["running"] for name, each in truth.items() for profile in each.get("served", [name])}
    assert scrape.by("profile", "lens_gateway_up") == served
    for name, each in truth.items():
        assert verdict(scrape, name) == (0, "crashed" if each["ended_by"] == "SIGKILL" else "stopped")
        assert platforms(scrape, name) == dict.fromkeys(each["platforms"], 0)
    assert fingerprint(home) == before


def test_no_files_mean_no_gateway(hermes, exporter):
    assert "lens_gateway_up{" not in exporter.poll().text
    record(hermes, platforms={"slack": platform(hermes.clock.now)})
    assert exporter.poll().sum("lens_gateway_up") == 0
    (hermes.home / "gateway_state.json").unlink()
    scrape = exporter.poll()
    assert not [each for each in scrape.families if each.samples and each.name.startswith(("lens_gate", "lens_plat"))]


def test_idle_gateway_in_a_container_is_up_by_its_heartbeat(hermes, exporter, clock):
    began = round(clock.now) - 9 * DAY
    record(hermes, age=8 * DAY, active_agents=2, platforms={"telegram": platform(began + 3)})
    beat(hermes, started=began)
    beat_at = clock.now
    scrape = exporter.poll(after=89)
    assert verdict(scrape) == (1, "running")
    assert platforms(scrape) == {"telegram": 1}
    assert scrape.sum("lens_gateway_start_timestamp_seconds") == began
    assert scrape.sum("lens_gateway_heartbeat_timestamp_seconds") == pytest.approx(beat_at, abs=1e-3)
    assert scrape.sum("lens_gateway_active_agents") == 2

    scrape = exporter.poll(after=2)
    assert verdict(scrape) == (0, "crashed")
    assert platforms(scrape) == {"telegram": 0}
    assert scrape.sum("lens_gateway_active_agents") == 0
    assert scrape.sum("lens_gateway_start_timestamp_seconds") is None


@pytest.mark.parametrize("heartbeat", [{"identity": {"pid": 7}}, {"age": -HOUR}])
def test_heartbeat_of_another_pid_or_from_the_future_proves_nothing(hermes, exporter, heartbeat):
    record(hermes)
    beat(hermes, **heartbeat)
    assert verdict(exporter.poll()) == (0, "crashed")


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        *[(state, (1, state)) for state in ("starting", "running", "degraded", "draining")],
        *[(state, (0, state)) for state in ("stopped", "startup_failed")],
        ("a_later_state", (1, "running")),
    ],
)
def test_declared_state_of_a_live_process(hermes, exporter, spawn, declared, expected):
    child = spawn()
    record(hermes, child.identity, declared)
    beat(hermes, child.identity)
    assert verdict(exporter.poll()) == expected


@pytest.mark.parametrize("has_heartbeat", [False, True])
def test_killed_gateway_is_down_at_the_next_poll(hermes, exporter, spawn, has_heartbeat):
    child = spawn()
    record(hermes, child.identity)
    if has_heartbeat:
        beat(hermes, child.identity)
    assert verdict(exporter.poll()) == (1, "running")
    child.crash()
    assert verdict(exporter.poll()) == (0, "crashed")
    record(hermes, spawn().identity)
    assert verdict(exporter.poll()) == (1, "running")


def test_zombie_is_down(hermes, exporter, spawn):
    child = spawn()
    record(hermes, child.identity)
    child.kill()
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert start_ticks(child.pid) == child.identity["start_time"]
    assert verdict(exporter.poll()) == (0, "crashed")


def test_reused_pid_is_down_even_if_it_is_another_gateway(hermes, exporter, spawn):
    child = spawn("/opt/bin/hermes", "gateway", "run")
    record(hermes, child.identity, start_time=child.identity["start_time"] - 1)
    assert verdict(exporter.poll()) == (0, "crashed")


@pytest.mark.parametrize(
    ("command", "is_up"),
    [
        ("/opt/bin/hermes gateway run", 1),
        ("python -m hermes_cli.main --profile ops gateway run --replace", 1),
        ("python /opt/hermes-agent/gateway/run.py", 1),
        ("/opt/bin/hermes-gateway", 1),
        ("/opt/bin/hermes chat", 0),
        ("/opt/bin/kong gateway", 0),
        ("tail /home/demo/.hermes/logs/gateway.log", 0),
    ],
)
def test_without_a_fingerprint_the_command_line_decides(hermes, exporter, spawn, command, is_up):
    record(hermes, spawn(*command.split()).identity, start_time=None)
    assert exporter.poll().sum("lens_gateway_up") == is_up


def test_live_process_with_a_stale_heartbeat_is_unresponsive(hermes, exporter, spawn):
    child = spawn()
    record(hermes, child.identity)
    beat(hermes, child.identity)
    assert verdict(exporter.poll(after=91)) == (1, "unresponsive")
    beat(hermes, child.identity)
    assert verdict(exporter.poll()) == (1, "running")


def test_heartbeat_of_an_earlier_process_with_the_same_pid_is_ignored(hermes, exporter, spawn):
    child = spawn()
    record(hermes, child.identity, "starting")
    beat(hermes, child.identity, age=HOUR)
    scrape = exporter.poll()
    assert verdict(scrape) == (1, "starting")
    assert scrape.sum("lens_gateway_heartbeat_timestamp_seconds") is None
    assert scrape.sum("lens_gateway_start_timestamp_seconds") == psutil.Process(child.pid).create_time()


def test_pid_file_alone_is_a_gateway_that_is_starting(hermes, exporter, spawn):
    child = spawn()
    replace_file(hermes.home / "gateway.pid", child.identity)
    assert verdict(exporter.poll()) == (1, "starting")
    child.crash()
    assert verdict(exporter.poll()) == (0, "crashed")


def test_host_sees_a_gateway_in_a_pid_namespace(hermes, exporter, spawn):
    container = spawn("sh", wrapper=["unshare", "--user", "--map-root-user", "--pid", "--fork"])
    if not container.is_running:
        pytest.skip("this machine allows no namespaces")
    (inner,) = psutil.Process(container.pid).children()
    record(hermes, {"pid": 1, "start_time": start_ticks(inner.pid)})
    assert verdict(exporter.poll()) == (1, "running")
    beat(hermes, {"pid": 1})
    container.communicate()
    assert verdict(exporter.poll()) == (0, "crashed")


def test_no_signal_is_sent_and_the_lock_is_never_opened(hermes, spawn, tmp_path):
    child = spawn()
    record(hermes, child.identity)
    replace_file(hermes.home / "gateway.lock", child.identity)
    audit = "import sys; sys.addaudithook(lambda *e: e[0] in ('open', 'os.kill') and print(e, file=sys.stderr))"
    command = [*exporter_after(audit), "once", "--hermes.home", hermes.home, "--state.dir", tmp_path / "state"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert 'lens_gateway_up{profile="default"} 1' in done.stdout
    assert "gateway_state.json" in done.stderr
    assert "gateway.lock" not in done.stderr
    assert "os.kill" not in done.stderr


def test_platform_states(hermes, exporter, clock):
    entries = {
        "slack": platform(clock.now),
        "discord": platform(clock.now, "retrying"),
        "signal": platform(clock.now, "fatal", needs_attention=True),
    }
    record(hermes, platforms=entries)
    beat(hermes)
    scrape = exporter.poll()
    assert platforms(scrape) == {"slack": 1, "discord": 0, "signal": 0}
    assert scrape.nonzero("platform", "lens_platform_needs_attention") == {"signal": 1}
    assert scrape.by("state", "lens_platform_info", platform="discord") == {"retrying": 1}


def test_platform_removed_in_a_quick_restart_is_gone(hermes, exporter, clock):
    began = clock.now - HOUR
    record(hermes, platforms={"removed": platform(began - 1.5, "disconnected"), "slack": platform(began + 0.5)})
    beat(hermes, started=began)
    assert platforms(exporter.poll()) == {"slack": 1}


def test_removed_platform_stays_gone_when_a_gateway_without_heartbeat_dies(hermes, exporter, spawn, clock):
    child = spawn()
    record(hermes, child.identity, platforms={"removed": platform(clock.now - DAY), "slack": platform(clock.now)})
    assert platforms(exporter.poll()) == {"slack": 1}
    child.crash()
    assert platforms(exporter.poll()) == {"slack": 0}


def test_platforms_stay_when_the_clock_was_set_after_the_start(hermes, exporter, spawn, clock):
    """A machine with no battery boots in the past. The kernel's start time moves with the correction; files do not."""
    child, began = spawn(), clock.now - DAY
    record(hermes, child.identity, platforms={"slack": platform(began + 2)})
    beat(hermes, child.identity, started=began)
    assert platforms(exporter.poll()) == {"slack": 1}


def test_writer_fields_outrank_an_entrys_time(hermes, exporter, clock):
    entries = {
        "ours": platform(clock.now - 99 * DAY, writer_pid=INVISIBLE["pid"], writer_start_time=4_242),
        "earlier": platform(clock.now, writer_pid=INVISIBLE["pid"], writer_start_time=17),
    }
    record(hermes, platforms=entries)
    beat(hermes)
    assert platforms(exporter.poll()) == {"ours": 1}


def test_invented_platforms_are_bounded(hermes, exporter, clock):
    record(hermes, platforms={f"p{n}": platform(clock.now) for n in range(500)})
    assert len(platforms(exporter.poll())) == 50


@pytest.mark.parametrize("leftover", ["running", "stopped"])
def test_served_profiles_follow_their_gateway(hermes, exporter, clock, leftover):
    ops = hermes.profile("ops")
    hermes.profile("bare"), hermes.profile("unserved")
    record(ops, {"pid": 2**22 + 2}, leftover, age=DAY, platforms={"signal": platform(clock.now - DAY)})
    entries = {"slack": platform(clock.now), "ops:telegram": platform(clock.now)}
    shared = {"served_profiles": ["default", "ops", "bare"], "platforms": entries, "active_agents": 3}
    record(hermes, **shared)
    beat(hermes)
    scrape = exporter.poll()
    assert scrape.by("profile", "lens_gateway_up") == {"default": 1, "ops": 1, "bare": 1}
    assert [platforms(scrape, name) for name in ("default", "ops", "bare")] == [{"slack": 1}, {"telegram": 1}, {}]
    assert scrape.by("profile", "lens_gateway_active_agents") == {"default": 3}

    assert verdict(exporter.poll(after=90), "ops") == (0, "crashed")
    record(hermes, state="stopped", **shared)
    assert verdict(exporter.poll(), "ops") == (0, "stopped")


def test_own_live_gateway_outranks_a_leftover_list_of_served_profiles(hermes, exporter, clock):
    """Hermes keeps the list when multiplexing is turned off."""
    ops = hermes.profile("ops")
    record(ops, age=HOUR, platforms={"telegram": platform(clock.now - HOUR)})
    record(hermes, served_profiles=["default", "ops"])
    beat(ops), beat(hermes)
    assert platforms(exporter.poll(), "ops") == {"telegram": 1}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("gateway_state.json", b""),
        ("gateway_state.json", b'{"pid": 12, "exit_reason": "s3cret'),
        ("gateway_state.json", b"\xff\x00s3cret\xfe"),
        pytest.param("gateway_state.json", b"[" * 100_000, id="deep"),
        ("gateway_state.json", [MARK]),
        ("state/gateway.lifecycle.json", b'{"pid"'),
        ("gateway.pid", b'{"pid"'),
    ],
)
def test_bad_file_takes_down_its_own_collector_alone(hermes, exporter, clock, caplog, file, content):
    ops = hermes.profile("ops")
    record(hermes, platforms={"slack": platform(clock.now)})
    beat(hermes)
    exporter.poll()
    replace_file(hermes.home / file, content)
    hermes.session().turn(usd=2)
    record(ops, state="stopped")
    exporter.poll(down=BROKEN)
    clock.advance(HOUR)
    beat(hermes)
    scrape = exporter.poll(down=BROKEN)
    assert (verdict(scrape), platforms(scrape)) == ((1, "running"), {"slack": 1})
    assert (verdict(scrape, "ops"), scrape.cash) == ((0, "stopped"), 2)
    assert caplog.text.count(str(hermes.home / file)) == 1
    assert MARK not in caplog.text

    (hermes.home / file).unlink()
    record(hermes, state="draining")
    beat(hermes)
    assert verdict(exporter.poll()) == (1, "draining")


def test_broken_heartbeat_makes_no_false_crash_and_hides_no_real_one(hermes, exporter, spawn):
    record(hermes)
    replace_file(hermes.home / "state" / "gateway.heartbeat", b'{"pid"')
    assert exporter.poll(down=BROKEN).sum("lens_gateway_up") is None
    child = spawn()
    record(hermes, child.identity)
    assert verdict(exporter.poll(after=HOUR, down=BROKEN)) == (1, "running")
    child.crash()
    assert verdict(exporter.poll(down=BROKEN)) == (0, "crashed")


@pytest.mark.parametrize("field", ["pid", "start_time"])
@pytest.mark.parametrize("value", [MARK, 10**30, [MARK]])
def test_unreadable_identity_is_unknown_until_the_pid_file_tells(hermes, exporter, spawn, caplog, field, value):
    child = spawn()
    record(hermes, child.identity | {field: value})
    for _ in range(2):
        scrape = exporter.poll()
        assert (scrape.sum("lens_gateway_up"), scrape.sum("lens_gateway_state")) == (None, None)
    assert scrape.sum("lens_unreadable_facts") == 1
    assert caplog.text.count(f"{field} in {hermes.home / 'gateway_state.json'}") == 1
    assert MARK not in caplog.text

    replace_file(hermes.home / "gateway.pid", child.identity)
    assert verdict(exporter.poll()) == (1, "running")
    child.crash()
    assert verdict(exporter.poll()) == (0, "crashed")
    record(hermes, child.identity)
    assert not exporter.poll().sum("lens_unreadable_facts")


def test_unreadable_platform_costs_itself_alone(hermes, exporter, clock):
    record(hermes, platforms={"slack": platform(clock.now), "odd": MARK, "signal": platform(clock.now, state={})})
    beat(hermes)
    scrape = exporter.poll()
    assert (verdict(scrape), platforms(scrape)) == ((1, "running"), {"slack": 1})


@pytest.mark.parametrize(("age", "own"), [(DAY, {}), (10 * MINUTE, {"ops": 0})])
def test_unreadable_list_of_served_profiles_revives_no_old_crash_and_hides_no_new_one(hermes, exporter, age, own):
    record(hermes.profile("ops"), {"pid": 2**22 + 2}, age=age)
    record(hermes, served_profiles={"ops": {}})
    beat(hermes, started=hermes.clock.now - HOUR)
    assert exporter.poll().by("profile", "lens_gateway_up") == {"default": 1} | own


def by_wall_clock(child, drift=0):
    """The fingerprint of macOS and Windows."""
    return {"pid": child.pid, "start_time": round((psutil.Process(child.pid).create_time() + drift) * 100)}


@pytest.mark.parametrize(
    ("drift", "has_heartbeat"), [(0, False), (1, False), (-2, False), (1, True), (HOUR, True), (-HOUR, True)]
)
def test_start_time_that_drifted_is_no_crash_and_a_kill_still_shows_at_once(
    hermes, exporter, spawn, clock, drift, has_heartbeat
):
    child = spawn()
    entry = platform(clock.now, writer_pid=child.pid, writer_start_time=by_wall_clock(child)["start_time"])
    for identity in (by_wall_clock(child), by_wall_clock(child, drift)):
        record(hermes, identity, platforms={"slack": entry})
        if has_heartbeat:
            beat(hermes, identity)
        scrape = exporter.poll()
        assert (verdict(scrape), platforms(scrape)) == ((1, "running"), {"slack": 1})
    child.crash()
    assert verdict(exporter.poll()) == (0, "crashed")


def test_clock_set_under_a_watched_gateway(hermes, exporter, spawn, monkeypatch):
    child = spawn()
    record(hermes, by_wall_clock(child))
    beat(hermes, child.identity)
    assert verdict(exporter.poll()) == (1, "running")
    began = psutil.Process(child.pid).create_time()
    for drift in (1, 30, -HOUR):
        monkeypatch.setattr(psutil.Process, "create_time", lambda _, at=began + drift: at)
        assert verdict(exporter.poll()) == (1, "running")
    # Another process takes the pid over, while the last heartbeat is still fresh.
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: hermes.clock.now)
    assert verdict(exporter.poll()) == (0, "crashed")


@pytest.mark.parametrize("has_heartbeat", [False, True])
def test_reused_pid_is_down_by_a_wall_clock_fingerprint_too(hermes, exporter, spawn, has_heartbeat):
    identity = by_wall_clock(spawn("/opt/bin/hermes", "gateway", "run"), -DAY)
    record(hermes, identity)
    if has_heartbeat:
        beat(hermes, identity, age=HOUR)
    assert verdict(exporter.poll()) == (0, "crashed")


def lifecycle(hermes, pid=INVISIBLE["pid"], age=0, **exit_fields):
    fields = {"phase": "exited", "exited_at": iso(hermes.clock.now - age)} if exit_fields else {"phase": "running"}
    replace_file(hermes.home / "state" / "gateway.lifecycle.json", {"pid": pid} | fields | exit_fields)


def test_recorded_exit_in_a_container_needs_no_wait_for_the_heartbeat(hermes, exporter):
    record(hermes, state="degraded")
    beat(hermes)
    lifecycle(hermes, age=HOUR, exit_code=1)  # of an earlier gateway, which had the same pid
    assert verdict(exporter.poll()) == (1, "degraded")
    lifecycle(hermes, exit_code=1)
    assert verdict(exporter.poll()) == (0, "crashed")


@pytest.mark.parametrize(("exit_fields", "state"), [({}, "crashed"), ({"exit_code": 0}, "stopped")])
def test_lifecycle_tells_how_it_ended_where_the_state_is_unreadable(hermes, exporter, exit_fields, state):
    record(hermes, state={"is": "running"})
    scrape = exporter.poll()
    assert (scrape.sum("lens_gateway_up"), scrape.sum("lens_gateway_state")) == (0, None)
    lifecycle(hermes, **exit_fields)
    assert verdict(exporter.poll()) == (0, state)


@pytest.mark.parametrize("last_word", ["running", "stopped", "startup_failed"])
def test_live_gateway_outranks_the_state_that_another_left(hermes, exporter, last_word):
    record(hermes, {"pid": 2**22 + 2, "start_time": 7}, last_word, age=10)
    lifecycle(hermes)
    beat(hermes)
    assert verdict(exporter.poll()) == (1, "running")


def test_one_gateway_serves_the_profiles_of_the_newest_recording(exporter, home, spawn, clock):
    """`research` is parked, and so not served."""
    shutil.copytree(HOMES / "hermes-0.22", home)
    scrape = exporter.poll()
    assert scrape.nonzero("profile", "lens_gateway_state", state="stopped") == {"default": 1, "ops": 1}
    assert scrape.sum("lens_gateway_up", profile="research") is None

    child = spawn()
    status = json.loads((home / "gateway_state.json").read_text()) | child.identity | {"gateway_state": "running"}
    writer = {"writer_pid": child.pid, "writer_start_time": child.identity["start_time"]}
    status["platforms"]["api_server"] |= writer | {"state": "connected"}
    replace_file(home / "gateway_state.json", status)
    scrape = exporter.poll()
    assert scrape.by("profile", "lens_gateway_up") == {"default": 1, "ops": 1}
    assert (platforms(scrape), platforms(scrape, "ops")) == ({"api_server": 1}, {})
    child.crash()
    assert exporter.poll().nonzero("profile", "lens_gateway_state", state="crashed") == {"default": 1, "ops": 1}


def test_pipe_in_place_of_a_file_does_not_hang_the_poll(hermes, exporter):
    os.mkfifo(hermes.home / "gateway_state.json")
    assert exporter.poll(down=BROKEN).sum("lens_gateway_up") is None


def test_free_text_never_leaves(hermes, exporter, clock, caplog):
    caplog.set_level("DEBUG")
    entry = platform(clock.now, "fatal", error_code=MARK, error_message=MARK)
    record(hermes, state=MARK, argv=[MARK], exit_reason=MARK, platforms={"slack": entry})
    beat(hermes)
    scrape = exporter.poll()
    assert platforms(scrape) == {"slack": 0}
    assert MARK not in scrape.text + caplog.text
    assert not [path for path in exporter.state.iterdir() if MARK.encode() in path.read_bytes()]
