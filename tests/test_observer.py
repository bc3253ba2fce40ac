"""Reading what the observer plugin wrote."""

import errno
import json
import os
import shutil
import time

import pytest

from lens_exporter.common.errors import SourceError
from lens_exporter.plugin import OLDER_RECORDS, RECORDS, SIZE_LIMIT
from lens_exporter.sources.hermes import files, observer
from lens_exporter.sources.hermes.observer import PLUGIN_FOLDER, ApprovalWait, ObserverReader
from tests.support import NOON, fingerprint
from tests.support.observer import PLUGIN_SOURCE, PluginHost


@pytest.fixture
def host(home, monkeypatch):
    return PluginHost(home, monkeypatch)


@pytest.fixture
def reader(host, home):
    return ObserverReader(home)


def waiting(reader):
    reader.refresh()
    return [wait.call_id for wait in reader.waits]


def line(**changes):
    record = {"format": 1, "event": "request", "at": NOON, "pid": 1, "turn_id": "s:t:1", "call_id": "call_1"}
    return json.dumps(record | changes).encode() + b"\n"


def deny_opening(monkeypatch):
    def refuse(*args):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(files, "_open", refuse)


def test_a_profile_without_the_plugin(reader):
    assert waiting(reader) == []
    assert reader.installed_version is None


def test_a_wait_lasts_from_its_request_to_its_response(host, reader):
    began = time.time()
    host.request("first")
    host.request("second")
    assert waiting(reader) == ["first", "second"]
    assert began <= reader.waits[0].since <= time.time()
    host.respond("first")
    assert waiting(reader) == ["second"]


@pytest.mark.parametrize("other", [{"pid": 2}, {"turn_id": "s2:t:1"}, {"call_id": "call_2"}])
def test_a_response_ends_only_its_own_wait(reader, home, other):
    (home / RECORDS).write_bytes(line() + line(event="response", **other))
    reader.refresh()
    assert list(reader.waits) == [ApprovalWait("call_1", NOON, "s:t:1")]


def test_a_reused_id_is_a_new_wait_even_if_the_last_was_never_answered(reader, home):
    (home / RECORDS).write_bytes(line() + line(at=NOON + 60))
    reader.refresh()
    assert [wait.since for wait in reader.waits] == [NOON + 60]


def test_a_wait_without_ids_is_followed_too(host, reader):
    host.request("", turn_id="")
    assert waiting(reader) == [""]
    host.respond("", turn_id="")
    assert waiting(reader) == []


def test_a_wait_knows_its_session():
    wait = ApprovalWait("call_0", NOON, "user:12:task:0f1e2d3c")
    assert wait.began_in("user:12")
    assert not wait.began_in("user:1")


def test_a_partial_line_counts_once_it_is_whole(reader, home):
    (home / RECORDS).write_bytes(line()[:-5])
    assert waiting(reader) == []
    (home / RECORDS).write_bytes(line())
    assert waiting(reader) == ["call_1"]


@pytest.mark.parametrize(
    "bad",
    [
        b"not json\n",
        b"\xff\x00\n",
        b"[]\n",
        b"{}\n",
        pytest.param(b'{"x":' + b"[" * 50_000 + b"\n", id="deep"),
        line().replace(b"call_1", b"\xff"),
        line(call_id="\ud800"),
        line(format=2),
        line(event="reminder", call_id="before"),
        line(call_id=["call_1"]),
        *(line(at=at) for at in ("noon", None, True, -1, 1e300, float("nan"))),
    ],
)
def test_a_bad_or_unknown_line_is_skipped(reader, home, bad):
    (home / RECORDS).write_bytes(line(call_id="before") + bad + line(call_id="after", new_field=1))
    assert waiting(reader) == ["before", "after"]


def test_a_wait_spans_a_rotation(host, reader, home):
    host.request("long")
    for _ in range(300):
        host.request("short")
        host.respond("short")
    assert "long" in (home / OLDER_RECORDS).read_text()
    assert waiting(reader) == ["long"]
    host.respond("long")
    assert waiting(reader) == []


def test_a_rotation_during_the_read_hides_no_wait(host, reader, home, monkeypatch):
    host.request("call_1")
    (home / OLDER_RECORDS).touch()
    real_read = observer.read_bytes

    def rotate_before_the_second_file(path, **options):
        looks.append(path)
        if len(looks) == 2:
            (home / RECORDS).replace(home / OLDER_RECORDS)
        return real_read(path, **options)

    looks = []
    monkeypatch.setattr(observer, "read_bytes", rotate_before_the_second_file)
    assert waiting(reader) == ["call_1"]
    assert not (home / RECORDS).exists()


def test_only_the_end_of_an_oversized_file_is_read(reader, home):
    (home / RECORDS).write_bytes(line(call_id="old") + b"x" * 10 * SIZE_LIMIT + b"\n" + line(call_id="new"))
    assert waiting(reader) == ["new"]


def test_deleting_the_records_ends_the_waits(host, reader, home):
    host.request("call_1")
    assert waiting(reader) == ["call_1"]
    (home / RECORDS).unlink()
    assert waiting(reader) == []


def test_nothing_is_opened_until_something_changes_and_a_failure_keeps_the_last_waits(host, reader, home, monkeypatch):
    shutil.copytree(PLUGIN_SOURCE, home / PLUGIN_FOLDER)
    host.request("call_1")
    reader.refresh()
    with monkeypatch.context() as patch:
        deny_opening(patch)
        assert waiting(reader) == ["call_1"]
        host.respond("call_1")
        with pytest.raises(SourceError, match="Run the exporter as the user that runs Hermes"):
            reader.refresh()
        assert len(reader.waits) == 1
    assert waiting(reader) == []


@pytest.mark.parametrize("make", [os.mkdir, *filter(None, [getattr(os, "mkfifo", None)])])
def test_something_other_than_a_file_is_an_error(reader, home, make):
    make(home / RECORDS)
    with pytest.raises(SourceError, match="not a regular file"):
        reader.refresh()


@pytest.mark.parametrize(
    ("manifest", "version"),
    [
        ("{name: lens-exporter, author: lens-exporter, version: 1.10}", "1.10"),
        ("{name: lens-exporter, author: someone, version: 1.10}", None),
        ("[a, list]", None),
        ("", None),
    ],
)
def test_the_version_is_that_of_our_own_manifest(reader, home, manifest, version):
    (home / PLUGIN_FOLDER).mkdir(parents=True)
    (home / PLUGIN_FOLDER / "plugin.yaml").write_text(manifest)
    reader.refresh()
    assert reader.installed_version == version
    shutil.rmtree(home / PLUGIN_FOLDER)
    reader.refresh()
    assert reader.installed_version is None


def test_a_broken_manifest_is_an_error_that_does_not_hide_waits(host, reader, home):
    (home / PLUGIN_FOLDER).mkdir(parents=True)
    (home / PLUGIN_FOLDER / "plugin.yaml").write_text("name: [")
    host.request("call_1")
    with pytest.raises(SourceError, match="not valid YAML"):
        reader.refresh()
    assert len(reader.waits) == 1


def test_reading_changes_nothing(host, reader, home):
    host.request("call_1")
    before = fingerprint(home)
    assert waiting(reader) == ["call_1"]
    assert fingerprint(home) == before
