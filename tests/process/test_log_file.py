"""`--log.file`, for a service that has no standard error."""

from tests.support.process import EXPORTER

MIB = 2**20


def test_the_log_and_a_fatal_error_are_appended(live_hermes, home, state, processes, tmp_path):
    file = tmp_path / "new folder" / "lens.log"
    service = processes.serve(home, state, "--log.file", file)
    service.until(lambda: file.exists() and "serving" in file.read_text())
    assert service.stop() == 0
    failed = processes.once(tmp_path / "typo", state, "--log.file", file)
    assert failed.wait() == 1
    *logged, error = file.read_text().splitlines()
    assert any(line.endswith("msg=stopping") for line in logged)
    assert error.startswith("Error: no Hermes home")
    assert service.log == failed.log == ""


def test_a_large_file_is_moved_aside(live_hermes, home, state, processes, tmp_path):
    (tmp_path / "lens.log").write_bytes(bytes(11 * MIB))
    assert processes.once(home, state, "--log.file", tmp_path / "lens.log").wait() == 0
    assert (tmp_path / "lens.log").stat().st_size < MIB
    assert (tmp_path / "lens.log.1").stat().st_size == 11 * MIB


def test_a_file_that_cannot_be_written_is_named(processes, tmp_path):
    command = processes.start(*EXPORTER, "once", "--log.file", tmp_path)
    assert command.wait() == 1
    assert command.log == f"Error: cannot write the log {tmp_path}: Is a directory. Check --log.file.\n"
