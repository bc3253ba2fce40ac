"""Each page, `digest` and `spend`, with content on and twelve rules. Then what slow pages do to the rest.

The ledger is a copy, so that the other measurements find theirs without rules.
"""

import gzip
import json
import re
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

import click

from benchmarks.figures import Figure
from benchmarks.homes import Home, Homes
from benchmarks.new_turns import Chat
from benchmarks.processes import ROOT, Daemon, longest_read_ms, run_module, serving

_REQUESTS, _DIGESTS, _TURNS, _TURN_SECONDS = 5, 3, 40, 4
_POLL_SECONDS, _SCRAPE_EVERY = 0.2, 0.05
# A word in nearly every message, a word in none, and all of history. Each has a client that asks without a pause.
_SLOW_PAGES = "/sessions?q=handler", "/sessions?q=nowhere", "/digest?days=0"
_LISTS = "/", "/activity", "/sessions", "/faults", "/models", "/digest", "/tools", "/conversations", "/runbook"
_CONFIG = "pages: {content: true}\nteams: {chat: {projects: [telegram]}, main: {profiles: [default]}}\n"
_SPLITS = "team,user", "profile,model", "job,day"
_FILTERED = "/sessions?sort=cost&q=model:opus+failed:yes+tokens:>500k+cost:>0.5"


class _Delays(NamedTuple):
    """Milliseconds."""

    scrapes: list[float]
    turns: list[float]  # from Hermes's commit until a scrape has it


def measure(homes: Homes) -> Iterator[Figure]:
    home = homes.main
    with _places(home) as places:
        yield _digest(home, places)
        yield _spend(home, places, "alone")._replace(most=None)  # it then checks the ledger, and polls
        with _serving(home, places) as daemon:
            yield _spend(home, places, "beside serve")
            paths = _paths(daemon)
        for name, path in paths.items():
            with _serving(home, places) as daemon:  # afresh, so that its first request is the first of all
                yield _page(daemon, name, path)
        yield from _beside_slow_pages(home, places)
    with _places(homes.long_session) as places, _serving(homes.long_session, places) as daemon:
        yield _page(daemon, "The page of one long session", _paths(daemon)["Page of a session"])._replace(most=None)


@contextmanager
def _places(home: Home) -> Iterator[list[object]]:
    """The flags for an up-to-date ledger. Meanwhile the home has an account, and the demo's mark: none is asked."""
    state, config = shutil.copytree(home.first_import.state, home.folder / "state of pages"), home.folder / "pages.yaml"
    config.write_text((ROOT / "benchmarks" / "presets.yaml").read_text() + _CONFIG)
    added = {home.root / "lens-exporter-demo": "", home.root / ".env": "DEEPSEEK_API_KEY=sk-made-up-0123456789abcdef\n"}
    for path, text in added.items():
        path.write_text(text)
    home.once(state, config)
    yield ["--hermes.home", home.root, "--state.dir", state, "--config.file", config]
    for path in reversed(added):
        path.unlink()
    shutil.rmtree(state)


def _serving(home: Home, places: list[object], *flags: object):
    return serving(home.folder / "serve.log", *places, *flags)


def _digest(home: Home, places: list[object]) -> Figure:
    whole = json.loads(run_module("lens_exporter", "digest", *places, "--days", 0, "--format", "json").output)["totals"]
    for key in "sessions", "output_tokens":
        if whole[key] != home.total(key):
            raise click.ClickException(f"the digest has {whole[key]} {key} instead of {home.total(key)}")
    runs = [run_module("lens_exporter", "digest", *places) for _ in range(_DIGESTS)]
    detail = f"{statistics.median(each.cpu_seconds for each in runs):.2f} s of CPU"
    return Figure("The digest command, worst", max(each.seconds for each in runs), "s", 2, detail)


def _spend(home: Home, places: list[object], how: str) -> Figure:
    def run(by: str, days: int):
        return run_module("lens_exporter", "spend", *places, "--by", by, "--days", days, "--format", "json")

    tokens = sum(row["output_tokens"] for row in json.loads(run("team,user", 0).output)["spend"])
    if tokens != home.total("output_tokens"):
        raise click.ClickException(f"the rows of spend have {tokens} tokens instead of {home.total('output_tokens')}")
    runs = [run(by, 31) for by in _SPLITS]
    detail = f"{statistics.median(each.cpu_seconds for each in runs):.2f} s of CPU"
    return Figure(f"A month's spend command {how}, worst", max(each.seconds for each in runs), "s", 1, detail)


def _paths(daemon: Daemon) -> dict[str, str]:
    """By the name of its figure. Each subject is the first of its list, and so the largest."""

    def first(kind: str, listing: str) -> str:
        return re.search(rf'href="(/{kind}/[^"]+)"', daemon.page(listing))[1]

    subjects = {
        "spend by team and user": "/spend?by=team,user&days=31",
        "filtered sessions": _FILTERED,
        "a session": first("sessions", "/sessions?sort=tokens"),
        "a fault": first("faults", "/faults"),
        "a rule": "/rules/signs-once",
        "an account": first("accounts", "/"),
    }
    if run := re.search(r"/sessions/(\w+)/cron_([0-9a-f]+)_", daemon.page("/sessions")):
        subjects["a cron job"] = "/cron/{}/{}".format(*run.groups())
    return {f"Page {path}": path for path in _LISTS} | {f"Page of {name}": path for name, path in subjects.items()}


def _page(daemon: Daemon, name: str, path: str) -> Figure:
    milliseconds, cpu_seconds = [], daemon.cpu_seconds
    for _ in range(_REQUESTS):
        began = time.perf_counter()
        daemon.page(path)
        milliseconds.append(1000 * (time.perf_counter() - began))
    detail = (
        f"the first {milliseconds[0]:.0f} ms; {1000 * (daemon.cpu_seconds - cpu_seconds) / _REQUESTS:.0f} ms of CPU"
    )
    return Figure(f"{name}, worst", max(milliseconds), "ms", 300, detail)


def _beside_slow_pages(home: Home, places: list[object]) -> Iterator[Figure]:
    first_start = time.time() - 2 * _TURNS * _TURN_SECONDS
    starts = (first_start + number * _TURN_SECONDS for number in range(2 * _TURNS))
    with _serving(home, places, "--poll.interval", f"{1000 * _POLL_SECONDS:.0f}ms") as daemon:
        with closing(Chat(home.root)) as chat:
            quiet = _delays(daemon, chat, starts)
            with _asking_for_slow_pages(daemon) as seconds:
                busy = _delays(daemon, chat, starts)
        home.check(gzip.decompress(daemon.scrape()).decode())
    for path in _SLOW_PAGES:
        yield Figure(f"Slow page {path}", statistics.median(seconds[path]), "s", detail="all three at once")
    alone, beside = (statistics.quantiles(each.scrapes, n=20)[-1] for each in (quiet, busy))
    detail = f"{beside:.0f} ms, and {alone:.0f} ms without them; worst {max(busy.scrapes):.0f} ms"
    yield Figure("What they add to a scrape, 95th percentile", beside - alone, "ms", 25, detail)
    alone, beside = (statistics.mean(each.turns) for each in (quiet, busy))
    detail = f"{beside:.0f} ms from a commit to a scrape, and {alone:.0f} ms without them"
    yield Figure("What they add to a poll, mean", beside - alone, "ms", 100, detail)
    yield Figure("Longest read of a store beside them", longest_read_ms(daemon.log), "ms", 50)


@contextmanager
def _asking_for_slow_pages(daemon: Daemon) -> Iterator[dict[str, list[float]]]:
    seconds, is_over = {path: [] for path in _SLOW_PAGES}, threading.Event()

    def ask(path: str) -> None:
        while not (is_over.is_set() and seconds[path]):
            began = time.perf_counter()
            daemon.page(path)
            seconds[path].append(time.perf_counter() - began)

    with ThreadPoolExecutor(len(_SLOW_PAGES)) as pool:
        clients = [pool.submit(ask, path) for path in _SLOW_PAGES]
        try:
            yield seconds
        finally:
            is_over.set()
        for client in clients:
            client.result()


def _delays(daemon: Daemon, chat: Chat, starts: Iterator[float]) -> _Delays:
    delays = _Delays([], [])

    def turns() -> list[bytes]:
        began = time.perf_counter()
        body = daemon.scrape()
        delays.scrapes.append(1000 * (time.perf_counter() - began))
        return re.findall(rb"\nlens_turns_total{.*", gzip.decompress(body))

    for number in range(_TURNS):
        before = turns()
        time.sleep(_POLL_SECONDS * number / _TURNS)  # so that commits fall at every point between two polls
        chat.add_turn(next(starts))
        committed = time.perf_counter()
        while turns() == before:
            time.sleep(_SCRAPE_EVERY)
        delays.turns.append(1000 * (time.perf_counter() - committed))
    return delays
