"""The text that a scrape gets. It is kept by family and profile, and only what changed is rendered again."""

import struct
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, reduce
from itertools import accumulate
from typing import NamedTuple

from prometheus_client import Metric, generate_latest
from prometheus_client.openmetrics import exposition as openmetrics
from prometheus_client.utils import floatToGoString

from lens_exporter.collectors.family import Family, Samples
from lens_exporter.model.tallies import BUCKETS

_EOF = b"# EOF\n"
_GZIP_HEADER, _LAST_DEFLATE_BLOCK = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", b"\x03\x00"
_number: Callable[[object], str] = floatToGoString


class Block:
    """One family's text. The two formats differ in their comments alone."""

    def __init__(self, text_header: bytes, openmetrics_header: bytes, lines: bytes) -> None:
        self._headers, self.lines = (text_header, openmetrics_header), lines
        self._deflated: dict[bool, bytes] = {}

    def parts(self, open_metrics: bool) -> tuple[bytes, bytes]:
        return self._headers[open_metrics], self.lines

    def deflated(self, open_metrics: bool) -> bytes:
        """Compressed by itself and left open-ended, so that it can stand anywhere in a stream, scrape after scrape."""
        if open_metrics not in self._deflated:
            packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
            packed = packer.compress(b"".join(self.parts(open_metrics)))
            self._deflated[open_metrics] = packed + packer.flush(zlib.Z_SYNC_FLUSH)
        return self._deflated[open_metrics]


_END_OF_TEXT = Block(b"", _EOF, b"")


class Snapshot:
    """One poll's metrics. It never changes, so scrapes share it without a lock."""

    def __init__(self, blocks: Sequence[Block], extra: Callable[[], Iterable[Metric]] = tuple) -> None:
        """`extra` is called at the first scrape, as most polls have none."""
        self._own_blocks, self._extra = blocks, extra
        self._bodies: dict[tuple[bool, bool], bytes] = {}

    def body(self, *, open_metrics: bool = False, gzipped: bool = False) -> bytes:
        if (body := self._bodies.get((open_metrics, gzipped))) is None:
            parts = [part for block in self._blocks for part in block.parts(open_metrics)]
            body = self._gzip(parts, open_metrics) if gzipped else b"".join(parts)
            self._bodies[open_metrics, gzipped] = body
        return body

    @cached_property
    def _blocks(self) -> list[Block]:
        extra = [
            Block(*_headers(each.name, each.documentation, each.type), _sample_lines(each)) for each in self._extra()
        ]
        return [*self._own_blocks, *extra, _END_OF_TEXT]

    def _gzip(self, parts: Sequence[bytes], open_metrics: bool) -> bytes:
        """One gzip member (RFC 1952), as some clients read no second one."""
        checksum = reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)
        deflated = [block.deflated(open_metrics) for block in self._blocks]
        return b"".join(
            [_GZIP_HEADER, *deflated, _LAST_DEFLATE_BLOCK, struct.pack("<II", checksum, sum(map(len, parts)))]
        )


class Exposition:
    def __init__(self, families: Iterable[Family]) -> None:
        self._rendered: dict[Family, dict[str, tuple[Samples, bytes]]] = {family: {} for family in families}
        self._blocks: dict[Family, Block] = {}
        self._samples: dict[Family, Mapping[str, Samples]] = {}
        self._is_lean = False

    def use_preset(self, *, is_lean: bool) -> None:
        if is_lean != self._is_lean:
            self._is_lean, self._blocks = is_lean, {}
            for family, rendered in self._rendered.items():
                for profile, (samples, _) in rendered.items():
                    rendered[profile] = samples, self._lines(family, profile, samples)

    def set(self, family: Family, profile: str, samples: Samples) -> None:
        """An empty profile means a series without that label. `samples` must not be changed afterwards."""
        rendered = self._rendered[family]
        before, lines = rendered.get(profile) or ({}, b"")
        if samples == before:
            return
        self._blocks.pop(family, None)
        self._samples.pop(family, None)
        if not samples:
            del rendered[profile]
        elif samples.keys() == before.keys() and not self._is_lean:
            rendered[profile] = samples, _with_values(lines, samples)
        else:
            rendered[profile] = samples, self._lines(family, profile, samples)

    def samples(self, family: Family) -> Mapping[str, Samples]:
        """By profile, with all labels, whatever the preset. Later polls do not change the result."""
        if family not in self._samples:
            self._samples[family] = {profile: samples for profile, (samples, _) in self._rendered[family].items()}
        return self._samples[family]

    def snapshot(self, extra: Callable[[], Iterable[Metric]] = tuple) -> Snapshot:
        blocks = [self._blocks.get(family) or self._block(family) for family, each in self._rendered.items() if each]
        return Snapshot([block for block in blocks if block.lines], extra)

    def _lines(self, family: Family, profile: str, samples: Samples) -> bytes:
        names = family.lean_labels if self._is_lean else family.labels
        if names is None:
            return b""
        return _sample_lines(
            _metric(family, profile, names, family.lean_samples(samples) if self._is_lean else samples)
        )

    def _block(self, family: Family) -> Block:
        lines = b"".join(text for _, (_, text) in sorted(self._rendered[family].items()))
        self._blocks[family] = Block(*_headers(_base_name(family), family.help, family.type), lines)
        return self._blocks[family]


def _base_name(family: Family) -> str:
    return family.name.removesuffix("_total")


def _metric(family: Family, profile: str, names: Sequence[str], samples: Samples) -> Metric:
    metric = Metric(_base_name(family), family.help, family.type)
    for values, value in sorted(samples.items()):
        labels = {name: text for name, text in zip(names, values, strict=True) if text or not family.is_sparse}
        labels |= {"profile": profile} if profile else {}
        if isinstance(value, int | float):
            metric.add_sample(family.name, labels, value)
            continue
        assert family.tally
        *cumulated, count, total = _numbers_in(value)
        for bound, so_far in zip([*map(_number, BUCKETS[family.tally]), "+Inf"], cumulated, strict=True):
            metric.add_sample(f"{family.name}_bucket", labels | {"le": bound}, so_far)
        metric.add_sample(f"{family.name}_count", labels, count)
        metric.add_sample(f"{family.name}_sum", labels, total)
    return metric


def _numbers_in(value: float | Sequence[float]) -> Sequence[float]:
    """One for each of its lines."""
    if isinstance(value, (int, float)):
        return (value,)
    *buckets, total = value
    return (*accumulate(buckets), sum(buckets), total)


def _with_values(lines: bytes, samples: Samples) -> bytes:
    """The same series with new values. Labels take most of the time to render, and seldom change."""
    series = [line.rpartition(b" ")[0] for line in lines.split(b"\n")[:-1]]
    numbers = [number for labels in sorted(samples) for number in _numbers_in(samples[labels])]
    texts = {number: _number(number).encode() for number in {*numbers}}
    values = [texts[number] for number in numbers]
    return b"".join([b"%s %s\n" % pair for pair in zip(series, values, strict=True)])


class _OneMetric(NamedTuple):
    metric: Metric

    def collect(self) -> list[Metric]:
        return [self.metric]


def _sample_lines(metric: Metric) -> bytes:
    return generate_latest(_OneMetric(metric)).split(b"\n", 2)[2]


@cache
def _headers(name: str, documentation: str, metric_type: str) -> tuple[bytes, bytes]:
    empty = _OneMetric(Metric(name, documentation, metric_type))
    encode_open: Callable[[_OneMetric], bytes] = openmetrics.generate_latest
    return generate_latest(empty), encode_open(empty).removesuffix(_EOF)
