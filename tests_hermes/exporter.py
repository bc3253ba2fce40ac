"""The real `lens-exporter`, run as Hermes's user."""

import json
import re
import shlex
import signal
import subprocess
import sys
import time
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from tests.support.scrape import Scrape
from tests_hermes.waiting import DEADLINE, until

_COMMAND = [sys.executable, "-m", "lens_exporter"]


def lens_exporter(hermes, *arguments):
    """Returns what it printed."""
    return subprocess.check_output([*_COMMAND, *arguments], env=hermes.environment(), text=True)


def install(hermes, plugin):
    """Also runs the very commands that the user is told to run."""
    for profile, command in re.findall(
        r"^  hermes -p (\S+) (.+)$", lens_exporter(hermes, "install", plugin), re.MULTILINE
    ):
        hermes.run(profile, *shlex.split(command))


class Serve:
    def __init__(self, hermes, port=10642, interval="200ms", **config):
        self.port, self.log, self._config = port, hermes.user / "exporter.log", hermes.user / "exporter.yaml"
        self._config.write_text(json.dumps(config))
        with self.log.open("wb") as log:
            flags = ["--poll.interval", interval, "--metrics.new-series-hold", "0s"]
            flags += ["--web.listen-address", f"127.0.0.1:{port}", "--config.file", self._config]
            self._process = subprocess.Popen([*_COMMAND, "serve", *flags], env=hermes.environment(), stderr=log)

    def scrape(self):
        """From a poll that began after this call, so that a test asserts once and never retries."""
        return self._polled_since(_last_poll(self._polled_since(time.time())))

    def last_poll(self):
        return _last_poll(until(self._fetch, "the exporter to listen"))

    def concerns(self):
        """What the front page says now, by the name of each alert."""
        self.scrape()
        rows = json.loads(self._get("/?format=json"))["attention"]
        return {row["alert"]: row["problem"] for row in rows if row["severity"] != "info"}

    def spend(self, by):
        """The rows of that report."""
        self.scrape()
        return json.loads(self._get(f"/spend?by={by}&format=json"))["spend"]

    def configure(self, keys=None, **thresholds):
        """`keys` are other keys of the config. All else goes back to its default."""
        self._config.write_text(json.dumps({"thresholds": thresholds, **(keys or {})}))
        self._process.send_signal(signal.SIGHUP)
        self.scrape()

    def kill(self):
        self._process.kill()
        self._process.wait(DEADLINE)

    def stop(self):
        self._process.terminate()
        self._process.wait(DEADLINE)

    def _polled_since(self, moment):
        return until(lambda: (scrape := self._fetch()) and _last_poll(scrape) > moment and scrape, "a poll")

    def _fetch(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"the exporter ended:\n{self.log.read_text()}")
        try:
            return Scrape(self._get("/metrics"))
        except URLError:  # not listening yet
            return None

    def _get(self, path):
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self.port}{path}", timeout=DEADLINE) as response:
            return response.read().decode()


def _last_poll(scrape):
    return scrape.sum("lens_exporter_collector_last_success_timestamp_seconds", collector="home") or 0
