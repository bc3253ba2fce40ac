"""What tool results cost: once as they enter the prompt, and again on every later call that carries them."""

from typing import NamedTuple

from lens_exporter.model.usage import Rates

CHARS_PER_TOKEN = 4


class ContextWeight(NamedTuple):
    direct_tokens: float = 0
    carried_tokens: float = 0


class WeightCost(NamedTuple):
    direct_usd: float
    carried_usd: float


def price_weight(weight: ContextWeight, rates: Rates | None, is_plan: bool = False) -> WeightCost | None:
    """What these tokens cost. None on a subscription, or where no price is known."""
    if is_plan or rates is None:
        return None
    return WeightCost(weight.direct_tokens * rates.input / 1e6, weight.carried_tokens * rates.cache_read / 1e6)
