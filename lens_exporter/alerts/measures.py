"""The four ways in which a runaway is measured, for a session, a turn and a whole profile alike."""

from typing import NamedTuple

from lens_exporter.alerts.alert import Threshold
from lens_exporter.alerts.metrics import THRESHOLDS, Metrics, Series, summed
from lens_exporter.alerts.text import Lookup


class Measure(NamedTuple):
    name: str  # the end of its alerts' names
    key: str  # the end of its thresholds' keys
    hourly_default: str  # for a session
    burned: str  # as in "spent $2.00"
    meaning: str

    @property
    def session_threshold(self) -> Threshold:
        return Threshold(f"session_hourly_{self.key}", self.hourly_default)

    def against(self, threshold: Threshold) -> Lookup:
        written = "{value:large}" if self._is_tokens else "{value:usd}"
        return Lookup(THRESHOLDS, "profile", f", against a threshold of {written}", labels={"threshold": threshold.key})

    def figure(self, prefix: str, *without: str, **labels: str) -> str:
        """PromQL for it, from the family whose name begins with `prefix`."""
        matchers = [f'{name}="{value}"' for name, value in labels.items()]
        if self.key == "fresh_tokens":
            matchers.append('lane!="cache_read"')
        selected = self._family(prefix) + (f"{{{', '.join(matchers)}}}" if matchers else "")
        dropped = [*without, *labels, "lane"] if self._is_tokens else [*without, *labels]
        return f"sum without ({', '.join(dropped)}) ({selected})" if dropped else selected

    def series(self, metrics: Metrics, prefix: str, *without: str, **labels: str) -> list[Series]:
        """The same in Python."""
        found = metrics.series(self._family(prefix), **labels)
        if self.key == "fresh_tokens":
            found = [each for each in found if each.labels.get("lane") != "cache_read"]
        return summed(found, "lane", *without, *labels)

    @property
    def _is_tokens(self) -> bool:
        return self.key.endswith("tokens")

    def _family(self, prefix: str) -> str:
        return f"{prefix}_{'tokens' if self._is_tokens else self.key}"


COST = Measure("Cost", "cost_usd", "1", "spent {value:usd}", "cash")
MEASURES = (
    COST,
    Measure(
        "ListPrice",
        "list_price_usd",
        "5",
        "used {value:usd} at list price, not cash,",
        "of a subscription or an unpriced model, at list price,",
    ),
    Measure(
        "FreshTokens",
        "fresh_tokens",
        "5M",
        "used {value:large} uncached tokens",
        "in tokens that did not come from the cache",
    ),
    Measure("Tokens", "tokens", "100M", "used {value:large} tokens", "in tokens, cached ones included,"),
)
