"""What tool results cost: once as they enter the prompt, and again on every later call that carries them."""

from typing import NamedTuple

from lens_exporter.facts import Rates

CHARS_PER_TOKEN = 4


class ContextWeight(NamedTuple):
    direct_tokens: float = 0
    carried_tokens: float = 0

    def plus(self, other: "ContextWeight") -> "ContextWeight":
        return ContextWeight(self.direct_tokens + other.direct_tokens, self.carried_tokens + other.carried_tokens)


class WeightCost(NamedTuple):
    direct_usd: float
    carried_usd: float


def context_weight(result_chars: int, later_replies: int) -> ContextWeight:
    """`later_replies` counts the assistant messages after the result, up to the next compaction."""
    tokens = result_chars / CHARS_PER_TOKEN
    return ContextWeight(tokens, tokens * later_replies)


def price_weight(weight: ContextWeight, rates: Rates | None, is_plan: bool = False) -> WeightCost | None:
    """None where the tokens are no money: on a plan, or with no known price."""
    if is_plan or rates is None:
        return None
    return WeightCost(weight.direct_tokens * rates.input / 1e6, weight.carried_tokens * rates.cache_read / 1e6)
