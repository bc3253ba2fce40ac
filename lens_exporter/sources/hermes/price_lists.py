"""The two price lists that Hermes caches in a home. One that is missing or broken gives no price."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from lens_exporter.common.errors import SourceError
from lens_exporter.model.usage import Rates
from lens_exporter.sources.hermes.files import FileState, file_state
from lens_exporter.sources.hermes.small_files import SmallFile

_OPENROUTER, _MODELS_DEV = "cache/openrouter_model_metadata.json", "models_dev_cache.json"
_MAX_RATE = 100_000
_MODELS_DEV_PROVIDERS = {
    "gemini": "google",
    "openai-codex": "openai",
    "openai-api": "openai",
    "copilot": "github-copilot",
    "kimi-coding": "kimi-for-coding",
    "fireworks": "fireworks-ai",
    "xai-oauth": "xai",
    "opencode-zen": "opencode",
}


def price_list_states(home: Path) -> tuple[FileState | None, ...]:
    return _state(home / _OPENROUTER), _state(home / _MODELS_DEV)


def openrouter_rates(home: Path, model: str) -> Rates | None:
    path = home / _OPENROUTER
    return _openrouter(path, _state(path)).get(model)


def models_dev_rates(home: Path, provider: str, model: str) -> Rates | None:
    path = home / _MODELS_DEV
    rates = _models_dev(path, _state(path)).get((_MODELS_DEV_PROVIDERS.get(provider, provider), model))
    return rates if rates and any(rates) else None  # plans are listed at 0, which is not their list price


@lru_cache(maxsize=4)
def _openrouter(path: Path, state: FileState | None) -> dict[str, Rates | None]:
    lanes = ("prompt", "input_cache_read", "input_cache_write", "completion")
    return {model: _rates(entry.get("pricing"), lanes, 1e6) for model, entry in _entries(_load(path))}


@lru_cache(maxsize=4)
def _models_dev(path: Path, state: FileState | None) -> dict[tuple[str, str], Rates | None]:
    return {
        (provider, model): _rates(entry.get("cost"), Rates._fields, 1)
        for provider, listing in _entries(_load(path))
        for model, entry in _entries(listing.get("models"))
    }


def _rates(prices: Any, lanes: tuple[str, ...], scale: float) -> Rates | None:
    try:
        uncached, output = prices[lanes[0]], prices[lanes[3]]
        cached = [uncached if prices.get(lane) is None else prices[lane] for lane in lanes[1:3]]
        rates = Rates._make(float(str(price)) * scale for price in (uncached, *cached, output))  # true is not 1
    except (TypeError, KeyError, ValueError, OverflowError):
        return None
    return rates if all(0 <= rate <= _MAX_RATE for rate in rates) else None


def _entries(listing: object) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(listing, dict):
        yield from ((key, entry) for key, entry in listing.items() if isinstance(entry, dict))


def _state(path: Path) -> FileState | None:
    try:
        return file_state(path)
    except SourceError:
        return None


def _load(path: Path) -> object:
    try:
        return SmallFile(path, json.loads, None).read()
    except SourceError:
        return None
