"""What a model costs at list price, offline."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.model.usage import Rates
from lens_exporter.sources.hermes.price_lists import models_dev_rates, openrouter_rates

# Hermes's provider names, where genai-prices knows the vendor by another. Nous resells at OpenRouter's prices.
_VENDORS = {
    "nous": "openrouter",
    "kimi-coding": "moonshotai",
    "kimi-coding-cn": "moonshotai",
    "zai-coding": "zai",
    "xai-oauth": "x-ai",
    "anthropic-oauth": "anthropic",
}
_MOST_RATE = 10_000  # USD for a million tokens: what a price of a cent becomes when it is taken for that of one token
_CONTEXT_SUFFIX = re.compile(r"\[[^\]]*\]$")


def list_rates(home: Path, provider: str, model: str, day: int) -> Rates | None:
    """Base rates on a day counted from the epoch. Higher tiers are ignored, as a sum hides each call's size."""
    if provider == "moa":  # the name of a preset, whose tokens span several models
        return None
    vendor = "anthropic" if provider.startswith("claude-subscription") else _VENDORS.get(provider, provider)
    model = _CONTEXT_SUFFIX.sub("", model)
    return (
        _if_possible(openrouter_rates(home, model) if vendor == "openrouter" else None)
        or _catalogue_rates(vendor, model, day)
        or _if_possible(models_dev_rates(home, provider, model))
    )


def _if_possible(rates: Rates | None) -> Rates | None:
    """Hermes's own price lists may be where an impossible cost came from."""
    return rates if rates and max(rates) <= _MOST_RATE else None


@lru_cache(maxsize=4096)
def _is_in_catalogue(vendor: str, model: str) -> bool:
    """A failed search takes milliseconds, so its result is cached for all days."""
    # A local model may share a name with a vendor's. Stopping here also saves loading 30 MB of prices.
    if vendor.partition(":")[0] in ("custom", "local", "unknown"):
        return False
    from genai_prices import Usage, calc_price

    try:
        calc_price(Usage(input_tokens=1), model, provider_id=vendor)
    except (LookupError, ValueError) as error:
        return not isinstance(error, LookupError)  # a price that is unusable today may serve on another day
    return True


@lru_cache(maxsize=4096)
def _catalogue_rates(vendor: str, model: str, day: int) -> Rates | None:
    if not _is_in_catalogue(vendor, model):
        return None
    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices

    noon = datetime.fromtimestamp(day * DAY + 12 * HOUR, UTC)
    try:
        price = calc_price(Usage(input_tokens=1), model, provider_id=vendor, genai_request_timestamp=noon).model_price
    except (LookupError, ValueError):
        return None
    lanes = [price.input_mtok, price.cache_read_mtok, price.cache_write_mtok, price.output_mtok]
    if price.input_mtok is None or price.output_mtok is None:
        return None
    rates = [price.input_mtok if rate is None else rate for rate in lanes]
    return Rates._make(float(rate.base if isinstance(rate, TieredPrices) else rate) for rate in rates)
