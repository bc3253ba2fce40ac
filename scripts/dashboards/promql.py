"""The pieces of PromQL that every dashboard is made of."""

from collections.abc import Mapping
from dataclasses import dataclass

from lens_exporter.collectors.catalogue import FAMILIES
from scripts.dashboards.style import Words

_BY_PROFILE = {family.name: family.by_profile for family in FAMILIES}


def series(name: str, *matchers: str) -> str:
    """A metric's series in the chosen instances and, where it has a profile, the chosen profiles."""
    family = name.removesuffix("_bucket").removesuffix("_sum").removesuffix("_count")
    chosen = ['instance=~"$instance"', *(['profile=~"$profile"'] if _BY_PROFILE[family] else [])]
    return f"{name}{{{', '.join([*chosen, *matchers])}}}"


def increase(name: str, *matchers: str) -> str:
    return f"increase({series(name, *matchers)}[$__range])"


def in_step(name: str, *matchers: str) -> str:
    """The step that begins at each point. Without the offset, a graph of a week would lack its last two hours."""
    return f"{series(name, *matchers)}[$__rate_interval] offset -$__interval"


def rate(name: str, *matchers: str) -> str:
    return f"rate({in_step(name, *matchers)})"


@dataclass(frozen=True)
class By:
    """Aggregates to one series for each value of some labels."""

    labels: str

    def __call__(self, operator: str, expression: str) -> str:
        return f"{operator} by ({self.labels}) ({expression})" if self.labels else f"{operator}({expression})"

    def plus(self, labels: str) -> "By":
        return By(", ".join(filter(None, [self.labels, labels])))

    def sum(self, expression: str) -> str:
        return self("sum", expression)

    def max(self, expression: str) -> str:
        return self("max", expression)

    def min(self, expression: str) -> str:
        return self("min", expression)

    def top(self, expression: str) -> str:
        """The one highest series, with all its labels."""
        return self("topk", f"1, {expression}")

    def share(self, part: str, whole: str) -> str:
        """Absent, not NaN, where the whole is 0."""
        return f"{self.sum(part)} / ({self.sum(whole)} > 0)"

    def hourly(self, name: str) -> str:
        """A counter's rise in an hour, which means the same at every zoom. What never rose stays out of a legend."""
        return f"3600 * {self.sum(rate(name))} > 0"

    def quantile(self, quantile: float, buckets: str) -> str:
        """Absent, not NaN, where nothing was observed."""
        return f"histogram_quantile({quantile}, {self.plus('le').sum(buckets)}) >= 0"


ALL, BY_PROFILE = By(""), By("instance, profile")
_EXPORTERS = series("lens_exporter_build_info")
# The lean preset leaves this one out.
FULL_EXPORTERS = series("lens_open_sessions")


def or_zero(expression: str, exporters: str = _EXPORTERS) -> str:
    """0 only while an exporter answers that would have served it: otherwise nothing is known."""
    return f"{expression} or 0 * max({exporters})"


def zero_for(rows: str, expression: str) -> str:
    """For a table's figure that is served only during some trouble: a dash there would mean "unknown"."""
    return f"{expression} or 0 * ({rows})"


def count(expression: str) -> str:
    return or_zero(f"count({expression})")


def since(timestamp: str) -> str:
    return f"time() - {timestamp}"


def until(timestamp: str) -> str:
    return f"clamp_min({timestamp} - time(), 0)"


def threshold(name: str) -> str:
    """Follows an operator, to give each series on its left the alert threshold of its profile."""
    limit = series("lens_alert_threshold", f'threshold="{name}"')
    return f"on (instance, profile) group_left () {limit}"


def of_threshold(expression: str, name: str) -> str:
    """A figure as a share of its profile's alert threshold. Absent where that is off."""
    return f"{expression} / {threshold(name)}"


def past_threshold(expression: str, name: str) -> str:
    return f"{expression} >= {threshold(name)}"


def worst(by: By, conditions: Mapping[int, str]) -> str:
    """The highest rank whose condition has a series."""
    return by.max(" or ".join(f"{rank} * {by('group', conditions[rank])}" for rank in sorted(conditions, reverse=True)))


def worst_in_words(by: By, conditions: Mapping[tuple[str, str], str]) -> tuple[str, Words]:
    """The same for conditions by their words and colour, the worst first. The last has the rank 0."""
    ranked = dict(enumerate(reversed([*conditions])))
    expression = worst(by, {rank: conditions[words] for rank, words in ranked.items()})
    return expression, {str(rank): words for rank, words in ranked.items()}


def held(expression: str) -> str:
    """Without the accounts that only other profiles hold. One that no profile holds belongs to the whole home."""
    holders = series("lens_vendor_profile_info")
    chosen = series("lens_vendor_profile_info", 'profile=~"$profile"')
    return f"{expression} unless on (vendor, account) ({holders} unless on (vendor, account) {chosen})"


def freshest(name: str, *matchers: str) -> str:
    """An account's figure from the one instance that read the account last."""
    newest = By("vendor, account").top(series("lens_vendor_last_success_timestamp_seconds"))
    return f"{series(name, *matchers)} and on (instance, vendor, account) {newest}"
