"""Run a program, or `serve`, and see what it costs."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import click
import psutil

ROOT = Path(__file__).resolve().parents[1]
MIB = 2**20
# As Prometheus asks.
_SCRAPE_HEADERS = {"Accept": "application/openmetrics-text;version=1.0.0", "Accept-Encoding": "gzip"}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str
    log: str


def run(*command: object, env: Mapping[str, str] | None = None) -> Run:
    """Linux hands our own peak memory down to a child, so this process must stay small."""
    began = time.perf_counter()
    with TemporaryFile("w+") as output, TemporaryFile("w+") as log:
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=log, cwd=ROOT, env=env)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        log.seek(0)
        if process.returncode:
            raise click.ClickException(f"{' '.join(process.args)} failed:\n{log.read()}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(), log.read())


def run_module(*arguments: object) -> Run:
    return run(sys.executable, "-m", *arguments)


def longest_read_ms(log: str) -> float:
    """From the log of `benchmarks.timed_exporter`."""
    return max(map(float, re.findall(r"longest read: ([\d.]+) ms", log)))


class Daemon:
    def __init__(self, process: psutil.Popen, log: Path) -> None:
        self._process, self._log = process, log
        self._port = 0

    @property
    def log(self) -> str:
        return self._log.read_text()

    @property
    def cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:2])

    @property
    def resident_mib(self) -> float:
        return self._process.memory_info().rss / MIB

    @property
    def peak_mib(self) -> float:
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._process.pid}/status").read_text())[1]) / 1024

    def wait_until_ready(self, meanwhile: Callable[["Daemon"], None]) -> None:
        while not (self._port and self._get("/-/ready", {})[0] == 200):
            if self._process.poll() is not None:
                raise click.ClickException(f"serve ended:\n{self.log}")
            if self._port:
                meanwhile(self)
            time.sleep(0.2)
            if address := re.search(r"serving http://127\.0\.0\.1:(\d+)/", self.log):
                self._port = int(address[1])

    def scrape(self) -> bytes:
        """Still gzipped."""
        status, body = self._get("/metrics", _SCRAPE_HEADERS)
        if status != 200:
            raise click.ClickException(f"a scrape got the status {status}:\n{self.log}")
        return body

    def page(self, path: str) -> str:
        status, body = self._get(path, {})
        if status != 200:
            raise click.ClickException(f"{path} got the status {status}:\n{body.decode()}\n{self.log}")
        return body.decode()

    def _get(self, path: str, headers: Mapping[str, str]) -> tuple[int, bytes]:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read()


@contextmanager
def serving(log: Path, *flags: object, meanwhile: Callable[[Daemon], None] = lambda daemon: None) -> Iterator[Daemon]:
    """`serve`, once it is ready. Until then, `meanwhile` is called five times a second."""
    command = [sys.executable, "-m", "benchmarks.timed_exporter", "serve", "--web.listen-address", "127.0.0.1:0"]
    with log.open("w") as file, psutil.Popen([*command, *map(str, flags)], stderr=file, cwd=ROOT) as process:
        try:
            daemon = Daemon(process, log)
            daemon.wait_until_ready(meanwhile)
            yield daemon
        finally:
            if process.poll() is None:
                process.terminate()
