"""The counters' past as OpenMetrics with timestamps, which is what promtool makes blocks from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from math import floor
from operator import attrgetter

from lens_exporter.common.clock import QUARTER
from lens_exporter.runtime.history import Past

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_LINES_IN_A_CHUNK = 10_000


class HistoryText:
    """A series has a sample at every step from its first rise on, idle or not, as `increase()` extrapolates by the
    spacing. One that has not risen yet has the last sample alone, so that its first live value is seen as a rise."""

    def __init__(self, pasts: Sequence[Past], target: Mapping[str, str], start: float, end: int, step: int) -> None:
        self._pasts, self._target, self._end = pasts, target, end
        earliest = min((past.quarters[0] for past in pasts if past.quarters), default=end)
        # On multiples of the step, so that two runs agree where they overlap.
        self.times = [*range(int(max(start, earliest)) // step * step, end, step), end]
        self._stamps = [b" %d\n" % at for at in self.times]

    def size(self) -> tuple[int, int]:
        """The samples, and about how many bytes they take."""
        counts = [len(self.times) - self._first(past) for past in self._pasts]
        lines = [
            self._name(past) + _number(past, past.base + sum(past.amounts)) + self._stamps[-1] for past in self._pasts
        ]
        return sum(counts), sum(count * len(line) for count, line in zip(counts, lines, strict=True))

    def chunks(self) -> Iterator[bytes]:
        for family, pasts in groupby(self._pasts, attrgetter("family")):
            name = family.name.removesuffix("_total")
            yield f"# HELP {name} {family.help.translate(_ESCAPES)}\n# TYPE {name} counter\n".encode()
            for past in pasts:
                yield from self._series(past)
        yield b"# EOF\n"

    def _first(self, past: Past) -> int:
        """The last step before its first rise, as `increase()` cannot see a series' first value."""
        began = past.quarters[0] if past.quarters else self._end
        return max(0, bisect_right(self.times, began) - 1)

    def _series(self, past: Past) -> Iterator[bytes]:
        name, times, stamps = self._name(past), self.times, self._stamps
        value, done = past.base, self._first(past)
        for began, amount in zip(past.quarters, past.amounts, strict=True):
            ended = min(began + QUARTER, self._end)
            rising, risen = bisect_right(times, began, done), bisect_left(times, ended, done)
            yield from self._level(name + _number(past, value), done, rising)
            for n in range(rising, risen):
                yield name + _number(past, value + amount * (times[n] - began) / (ended - began)) + stamps[n]
            value, done = value + amount, max(rising, risen)
        yield from self._level(name + _number(past, value), done, len(times))

    def _level(self, sample: bytes, start: int, stop: int) -> Iterator[bytes]:
        for first in range(start, stop, _LINES_IN_A_CHUNK):
            yield sample + sample.join(self._stamps[first : min(stop, first + _LINES_IN_A_CHUNK)])

    def _name(self, past: Past) -> bytes:
        labels = {**self._target}
        for label, value in past.labels.items():
            while label in labels:  # as Prometheus renames a scraped label that the target has too
                label = f"exported_{label}"
            labels[label] = value
        pairs = ",".join(f'{label}="{value.translate(_ESCAPES)}"' for label, value in sorted(labels.items()))
        return f"{past.family.name}{{{pairs}}} ".encode()


def _number(past: Past, value: float) -> bytes:
    if past.family.name.endswith("_usd_total"):
        # The live counter added the same amounts in another order, and may be a rounding error lower.
        return b"%.6f" % (max(0, floor(value * 1e6 - 1 / 3)) / 1e6)
    return b"%d" % value
