"""The made-up homes that are measured. Each is the benchmark's own copy, and is made when it is first needed."""

import gzip
import json
import math
import shutil
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import click
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.early_figures import EarlyFigures
from benchmarks.processes import Run, longest_read_ms, run_module, serving

_TRUTH_KEYS = {
    "lens_cost_usd_total": "cost_usd",
    "lens_model_calls_total": "api_call_count",
    "lens_sessions_started_total": "sessions",
    "lens_turns_total": "turns",
    "lens_tool_calls_total": "tool_calls",
    "lens_tool_failures_total": "tool_failures",
}


class FirstImport(NamedTuple):
    state: Path
    cpu_seconds: float
    floor_seconds: float  # the mean of a run before and one after, as a machine's speed drifts
    peak_mib: float
    resident_mib: float
    longest_read_ms: float
    runaway_seconds: float  # of CPU, until it showed
    windows_seconds: float


class Home:
    def __init__(self, folder: Path, size: str, original: Path | None = None) -> None:
        self.folder, self.size, self._original = folder, size, original
        folder.mkdir(parents=True)
        (folder / "config.yaml").touch()

    @cached_property
    def root(self) -> Path:
        root = self.folder / "hermes"
        if self._original:
            shutil.copytree(self._original, root)
        else:
            run_module("benchmarks.make_home", root, "--size", self.size)
        return root

    @property
    def truth(self) -> dict[str, dict[str, float]]:
        """By profile."""
        return json.loads((self.root / "truth.json").read_text())

    def total(self, key: str) -> float:
        return sum(totals[key] for totals in self.truth.values())

    @property
    def stores(self) -> list[Path]:
        return sorted(self.root.rglob("state.db"))

    @cached_property
    def first_import(self) -> FirstImport:
        state, before = self.folder / "state", self._run_floor()
        early = EarlyFigures(self.root)
        with self.serving(state, meanwhile=early.look) as daemon:
            cpu_seconds, memory = daemon.cpu_seconds, (daemon.peak_mib, daemon.resident_mib)
            self.check(gzip.decompress(daemon.scrape()).decode())
            early_seconds = early.seconds(daemon)
        floor_seconds = (before + self._run_floor()) / 2
        return FirstImport(state, cpu_seconds, floor_seconds, *memory, longest_read_ms(daemon.log), *early_seconds)

    @property
    def floor_seconds(self) -> float:
        return self.first_import.floor_seconds

    def serving(self, state: Path, *flags: object, **options):
        return serving(self.folder / "serve.log", *self._places(state, self.folder / "config.yaml"), *flags, **options)

    def once(self, state: Path, config: Path | None = None) -> Run:
        result = run_module(
            "benchmarks.timed_exporter", "once", *self._places(state, config or self.folder / "config.yaml")
        )
        self.check(result.output)
        return result

    def check(self, scrape: str) -> None:
        """A figure means nothing unless every total is right."""
        found: Counter[tuple[str, str]] = Counter()
        wanted = [line for line in scrape.splitlines() if line.startswith((*_TRUTH_KEYS, "lens_tokens_total"))]
        for family in text_string_to_metric_families("\n".join(wanted)):
            for name, labels, value, *_ in family.samples:
                found[labels["profile"], _TRUTH_KEYS.get(name) or f"{labels['lane']}_tokens"] += value
        wrong = [
            f"{profile} {key}: {found[profile, key]} instead of {expected}"
            for profile, totals in self.truth.items()
            for key, expected in totals.items()
            if key != "messages" and not math.isclose(found[profile, key], expected, rel_tol=1e-12, abs_tol=1e-6)
        ]
        if wrong:
            raise click.ClickException("\n".join(["a total is wrong", *wrong]))

    def _run_floor(self) -> float:
        return run_module("benchmarks.floor", self.root).cpu_seconds

    def _places(self, state: Path, config: Path) -> list[object]:
        return ["--hermes.home", self.root, "--state.dir", state, "--config.file", config]


class Homes(NamedTuple):
    """`main` is the one that the targets are for, and `smaller` the one that growth is measured from."""

    main: Home
    smaller: Home
    long_session: Home
