"""An alert's words. Each is written once, and gives the same text here and as a template for Prometheus.

A text is a format string. `{profile}` is a label, and `{value:usd}` is the alert's figure in one of the `_FORMATS`.
`{value:#run}` counts a noun: "1 run", "2 runs". `{hermes}` is the command that reaches the profile's home, and
`{hermes_p}` the profile itself. Any other field names a `Lookup` or a `Choice` that is passed with it.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from string import Formatter
from typing import Any, NamedTuple
from urllib.parse import quote

from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.model.names import short_id


class Text:
    def __init__(self, pattern: str, /, **parts: "Lookup | Choice | Text") -> None:
        self._pieces, self._parts = [*Formatter().parse(pattern)], {**_COMMANDS, **parts}

    def render(self, subject: Series, metrics: Metrics) -> str:
        words = []
        for literal, name, spec, _ in self._pieces:
            words.append(literal)
            if name in self._parts:
                words.append(self._parts[name].render(subject, metrics))
            elif name:
                known = {"instance": metrics.host, **subject.labels, "value": subject.value}
                words.append(_format(spec).write(known.get(name, "")))
        return "".join(words)

    def template(self) -> str:
        words = []
        for literal, name, spec, _ in self._pieces:
            words.append(literal)
            if name in self._parts:
                words.append(self._parts[name].template())
            elif name:
                words.append(_format(spec).template.replace("$x", "$value" if name == "value" else f"$labels.{name}"))
        return "".join(words)


def as_text(text: "Words") -> "Text | Lookup | Choice":
    return Text(text) if isinstance(text, str) else text


@dataclass(frozen=True)
class Lookup:
    """Words about another series: the largest one that is not 0, and has the same values of the labels `on`.

    In `text`, the labels and the value are that series's. In `otherwise`, for when there is none, they are the alert's.
    """

    metric: str
    on: str
    text: "Words"
    otherwise: "Words" = ""
    labels: Mapping[str, str] = field(default_factory=dict)  # that it must have too
    is_future_time: bool = False  # its value is then the seconds until that time

    def render(self, subject: Series, metrics: Metrics) -> str:
        same = {name: subject.labels.get(name, "") for name in self.on.split()}
        offset = metrics.now if self.is_future_time else 0
        found = [
            each.with_value(each.value - offset)
            for each in metrics.series(self.metric, **self.labels)
            if each.value > offset and all(each.labels.get(name, "") == value for name, value in same.items())
        ]
        if not found:
            return as_text(self.otherwise).render(subject, metrics)
        return as_text(self.text).render(max(found, key=lambda each: each.value), metrics)

    def template(self) -> str:
        names = self.on.split()
        if "account" not in names and not self.metric.startswith("fleet:"):  # these alerts belong to no host
            names.insert(0, "instance")
        matchers = [f"{name}=%q" for name in names] + [f"{name}='{value}'" for name, value in self.labels.items()]
        query = f"topk(1, {self.metric}{{{','.join(matchers)}}}{' - time()' if self.is_future_time else ''} > 0)"
        values = " ".join(f"$labels.{name}" for name in names)
        found = "{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}" + as_text(self.text).template()
        otherwise = as_text(self.otherwise).template()
        return f'{{{{ with printf "{query}" {values} | query }}}}{found}{_otherwise(otherwise)}'


@dataclass(frozen=True)
class Choice:
    """Words that depend on a label's value. A label that is absent has the value "", and `value` is the figure."""

    label: str
    texts: Mapping[str, "Words"]
    otherwise: "Words" = ""

    def render(self, subject: Series, metrics: Metrics) -> str:
        known = {**subject.labels, "value": f"{subject.value:.0f}"}
        return as_text(self.texts.get(known.get(self.label, ""), self.otherwise)).render(subject, metrics)

    def template(self) -> str:
        tested = '(printf "%.0f" $value)' if self.label == "value" else f"$labels.{self.label}"
        branches = [
            f"if eq {tested} {json.dumps(value)} }}}}{as_text(text).template()}" for value, text in self.texts.items()
        ]
        return "{{ " + "{{ else ".join(branches) + _otherwise(as_text(self.otherwise).template())


Words = Text | Lookup | Choice | str

_HOME_INFO = "lens_profile_home_info"
_COMMANDS = {
    "hermes": Lookup(_HOME_INFO, "profile", "{command}", otherwise="hermes"),
    "hermes_p": Lookup(_HOME_INFO, "profile", "{command} -p {hermes_profile}", otherwise="hermes -p {profile}"),
}


def _otherwise(template: str) -> str:
    return f"{{{{ else }}}}{template}{{{{ end }}}}" if template else "{{ end }}"


class _Format(NamedTuple):
    write: Callable[[Any], str]
    template: str  # with $x for the label or the value


def _large_count(count: float) -> str:
    """As Prometheus's `humanize`, cut to one decimal."""
    suffix = ""
    for larger in "kMGTPE":
        if abs(count) >= 1000:
            count, suffix = count / 1000, larger
    return re.sub(r"(\.\d)\d+", r"\1", f"{count:.4g}") + suffix


def _duration(seconds: float) -> str:
    """Its largest unit, and the next if that is not 0."""
    whole = int(f"{max(seconds, 0):.0f}")
    units = [(whole // DAY, "d"), (whole % DAY // HOUR, "h"), (whole % HOUR // MINUTE, "m"), (whole % MINUTE, "s")]
    first = next((place for place, (count, _) in enumerate(units) if count), len(units))
    return " ".join(f"{count}{unit}" for count, unit in units[first : first + 2] if count) or "0s"


def _argument(text: str) -> str:
    """Safe to paste into a shell: an API client can choose a session's id."""
    return re.sub(_UNSAFE_IN_A_SHELL, "?", short_id(text))


_UNSAFE_IN_A_SHELL = "[^A-Za-z0-9_.:@+=-]"
_SHORT_ID = 'reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $x'
_FORMATS = {
    "": _Format(str, "{{ $x }}"),
    "usd": _Format("${:.2f}".format, '${{ printf "%.2f" $x }}'),
    "amount": _Format("{:.2f}".format, '{{ printf "%.2f" $x }}'),
    "number": _Format("{:.5f}".format, '{{ printf "%.5f" $x }}'),
    "count": _Format("{:.0f}".format, '{{ printf "%.0f" $x }}'),
    "large": _Format(_large_count, '{{ humanize $x | reReplaceAll "([.][0-9])[0-9]+" "$1" }}'),
    "percent": _Format(
        lambda share: f"{share * 100:.4g}".partition(".")[0] + "%",
        '{{ humanizePercentage $x | reReplaceAll "[.][0-9]+" "" }}',
    ),
    "duration": _Format(
        _duration,
        '{{ printf "%.0f" $x | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}',
    ),
    "words": _Format(lambda text: text.replace("_", " "), '{{ reReplaceAll "_" " " $x }}'),
    "id": _Format(short_id, f"{{{{ {_SHORT_ID} }}}}"),
    "argument": _Format(_argument, f'{{{{ {_SHORT_ID} | reReplaceAll "{_UNSAFE_IN_A_SHELL}" "?" }}}}'),
    "whole_argument": _Format(
        lambda text: re.sub(_UNSAFE_IN_A_SHELL, "?", text), f'{{{{ reReplaceAll "{_UNSAFE_IN_A_SHELL}" "?" $x }}}}'
    ),
    "without_home": _Format(lambda text: text.rpartition(".")[2], '{{ reReplaceAll "^.*[.]" "" $x }}'),
    "url": _Format(lambda text: quote(text, safe=""), '{{ urlquery $x | reReplaceAll "[+]" "%20" }}'),
}


def _format(spec: str | None) -> _Format:
    if spec and spec.startswith("#"):
        noun = spec[1:]
        return _Format(
            lambda count: f"1 {noun}" if f"{count:.0f}" == "1" else f"{count:.0f} {noun}s",
            f'{{{{ printf "%.0f" $x }}}} {noun}{{{{ if ne (printf "%.0f" $x) "1" }}}}s{{{{ end }}}}',
        )
    return _FORMATS[spec or ""]
