"""The observer plugin, called as Hermes calls it."""

import ast
import errno
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from lens_exporter.plugin import OLDER_RECORDS, RECORDS, ROTATION_SIZE, SIZE_LIMIT
from tests.support.observer import PLUGIN_SOURCE, SECRET, PluginHost

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture
def host(home, monkeypatch):
    return PluginHost(home, monkeypatch)


def records(home):
    paths = [path for path in (home / OLDER_RECORDS, home / RECORDS) if path.exists()]
    return [json.loads(line) for path in paths for line in path.read_text().splitlines() if line]


def calls(home):
    return [record["call_id"] for record in records(home)]


def fork(work):
    """The child leaves as Hermes does, with no clean-up."""
    if pid := os.fork():
        return pid
    try:
        work()
    finally:
        os._exit(0)


def failing(code):
    def fail(*args):
        raise OSError(code, os.strerror(code))

    return fail


def test_it_registers_the_two_approval_hooks_that_its_manifest_names(host):
    manifest = yaml.safe_load((PLUGIN_SOURCE / "plugin.yaml").read_text())
    assert list(host.hooks) == manifest["provides_hooks"] == ["pre_approval_request", "post_approval_response"]


def test_it_imports_the_standard_library_only():
    nodes = list(ast.walk(ast.parse((PLUGIN_SOURCE / "__init__.py").read_text())))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert "json" in imported
    assert imported <= sys.stdlib_module_names


def test_a_wait_is_two_records_of_ids_and_times(host, home):
    began = time.time()
    assert host.request("call_1") is None
    assert host.respond("call_1") is None
    request, response = records(home)
    assert began <= request.pop("at") <= response.pop("at") <= time.time()
    common = {"format": 1, "pid": os.getpid(), "turn_id": "session:task:1", "call_id": "call_1"}
    assert (request, response) == (common | {"event": "request"}, common | {"event": "response"})
    assert SECRET not in (home / RECORDS).read_text()


def test_every_surface_but_a_smart_review_is_a_wait(host, home):
    for surface in ("cli", "smart", "gateway", "mcp-elicitation/stock"):
        host.request(surface, surface=surface)
    host.respond("smart", surface="smart", choice="smart_approve")
    assert calls(home) == ["cli", "gateway", "mcp-elicitation/stock"]


def test_each_event_goes_to_the_profile_that_is_active_for_it(host, home):
    ops = home / "profiles/ops"
    (ops / "logs").mkdir(parents=True)
    host.request("first")
    host.home = ops
    host.request("second")
    assert (calls(home), calls(ops)) == (["first"], ["second"])


@pytest.mark.parametrize(
    "odd", [None, 7, b"bytes", [SECRET], object(), "x" * 10_000], ids=lambda odd: type(odd).__name__
)
def test_an_odd_id_is_left_empty(host, home, odd):
    assert host.request(odd, turn_id=odd, surface=odd) is None
    assert [(record["turn_id"], record["call_id"]) for record in records(home)] == [("", "")]


def test_any_text_in_an_id_stays_on_one_line(host, home):
    host.request('a\n"\u2028\ud800')
    assert calls(home) == ['a\n"\u2028\ud800']


def test_arguments_may_be_missing_or_positional(host, home):
    assert [hook("extra") for hook in host.hooks.values()] == [None, None]
    assert calls(home) == ["", ""]


def test_a_deleted_profile_is_not_made_again(host, tmp_path):
    host.home = tmp_path / "deleted"
    assert host.request("call_1") is None
    assert not host.home.exists()


def test_it_is_silent_where_hermes_does_not_tell_its_home(host, home, monkeypatch):
    monkeypatch.delitem(sys.modules, "hermes_constants")
    assert host.request("call_1") is None
    assert records(home) == []


@pytest.mark.parametrize(("function", "code"), [("write", errno.ENOSPC), ("open", errno.EROFS)])
def test_a_full_or_read_only_disk_loses_that_record_alone(host, home, monkeypatch, function, code):
    with monkeypatch.context() as broken:
        broken.setattr(os, function, failing(code))
        assert host.request("lost") is None
    host.request("kept")
    assert calls(home) == ["kept"]


def test_a_record_that_was_cut_short_does_not_spoil_the_next(host, home):
    (home / RECORDS).write_text('{"format": 1, "ev')
    host.request("call_1")
    assert json.loads((home / RECORDS).read_text().splitlines()[-1])["call_id"] == "call_1"


@posix
def test_it_does_not_wait_for_a_pipe(host, home):
    os.mkfifo(home / RECORDS)
    assert host.request("call_1") is None


@posix
def test_it_does_not_write_through_a_link(host, home):
    (home / "other").write_text("as it was")
    (home / RECORDS).symlink_to(home / "other")
    host.request("call_1")
    assert (home / "other").read_text() == "as it was"


def test_rotation_bounds_the_size_and_keeps_the_newest(host, home):
    sent = [f"call_{number}" for number in range(3_000)]
    for call_id in sent:
        host.request(call_id)
    assert ROTATION_SIZE <= sum(path.stat().st_size for path in (home / "logs").iterdir()) < 2 * ROTATION_SIZE + 200
    assert calls(home) == sent[-len(calls(home)) :]


def test_the_size_is_bounded_even_where_rotation_fails(host, home, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.EACCES))
    for number in range(3_000):
        host.request(f"call_{number}")
    assert (home / RECORDS).stat().st_size <= SIZE_LIMIT
    assert calls(home)[-1] == "call_2999"


@posix
def test_a_forked_process_that_exits_at_once_loses_no_response(host, home):
    host.request("call_1")
    child = fork(lambda: host.respond("call_1"))
    os.waitpid(child, 0)
    assert [(each["event"], each["pid"]) for each in records(home)] == [("request", os.getpid()), ("response", child)]


@posix
def test_processes_and_threads_lose_nothing_across_a_rotation(host, home):
    batches = [[f"call_{process}_{number}" for number in range(200)] for process in range(4)]

    def send(batch):
        with ThreadPoolExecutor(4) as threads:
            threads.map(host.request, batch)

    for child in [fork(lambda batch=batch: send(batch)) for batch in batches]:
        os.waitpid(child, 0)
    assert (home / OLDER_RECORDS).exists()
    assert sorted(calls(home)) == sorted(call_id for batch in batches for call_id in batch)
