"""The two price lists that Hermes caches in a home. One that is missing or broken gives no price."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from lens_exporter.common.errors import SourceError
from lens_exporter.model.profiles import UnreadableFact
from lens_exporter.model.usage import Rates
from lens_exporter.sources.hermes.fields import Fields, scalar
from lens_exporter.sources.hermes.files import FileState, file_state
from lens_exporter.sources.hermes.small_files import Document

K = TypeVar("K")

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

# The lists are large, so each is read only when a price is wanted. This keeps what that read could not use.
_unreadable: dict[Path, tuple[FileState | None, list[UnreadableFact]]] = {}


def unreadable_prices(home: Path) -> list[UnreadableFact]:
    """Of the lists that have been read, and have not changed since."""
    facts = []
    for path in _lists_in(home):
        state, found = _unreadable.get(path, (None, []))
        if found and state == _state(path):
            facts += found
    return facts


def read_price_lists(home: Path) -> None:
    openrouter_rates(home, "")
    models_dev_rates(home, "", "")


def price_list_states(home: Path) -> tuple[FileState | None, ...]:
    return tuple(map(_state, _lists_in(home)))


def openrouter_rates(home: Path, model: str) -> Rates | None:
    path = home / _OPENROUTER
    return _openrouter(path, _state(path)).get(model)


def models_dev_rates(home: Path, provider: str, model: str) -> Rates | None:
    path = home / _MODELS_DEV
    rates = _models_dev(path, _state(path)).get((_MODELS_DEV_PROVIDERS.get(provider, provider), model))
    return rates if rates and any(rates) else None  # plans are listed at 0, which is not their list price


@lru_cache(maxsize=1_024)  # each poll asks for each profile
def _lists_in(home: Path) -> tuple[Path, Path]:
    return home / _OPENROUTER, home / _MODELS_DEV


@lru_cache(maxsize=4)
def _openrouter(path: Path, state: FileState | None) -> dict[str, Rates | None]:
    return _load(path, state, _decode_openrouter)


@lru_cache(maxsize=4)
def _models_dev(path: Path, state: FileState | None) -> dict[tuple[str, str], Rates | None]:
    return _load(path, state, _decode_models_dev)


def _decode_openrouter(file: Fields) -> dict[str, Rates | None]:
    lanes = ("prompt", "input_cache_read", "input_cache_write", "completion")
    return {model: _rates(entry.child("pricing"), lanes, 1e6) for model, entry in file.entries()}


def _decode_models_dev(file: Fields) -> dict[tuple[str, str], Rates | None]:
    return {
        (provider, model): _rates(entry.child("cost"), Rates._fields, 1)
        for provider, listing in file.entries()
        for model, entry in listing.child("models").entries()
    }


def _rates(prices: Fields, lanes: tuple[str, ...], scale: float) -> Rates | None:
    """`lanes` has the list's names for the fields of `Rates`. A cache lane with no price costs as much as input."""
    if not prices.value:
        return None
    input_lane, *cache_lanes, output_lane = lanes
    uncached, output = prices.need(input_lane, _price), prices.need(output_lane, _price)
    cached = [prices.get(lane, _price) for lane in cache_lanes]
    if uncached is None or output is None or not prices.is_whole:
        return None
    rates = Rates._make(scale * (uncached if price is None else price) for price in (uncached, *cached, output))
    return rates if all(0 <= rate <= _MAX_RATE for rate in rates) else None  # a router is listed at -1


def _price(value: object) -> float:
    return float(scalar(value))


def _state(path: Path) -> FileState | None:
    try:
        return file_state(path)
    except SourceError:
        return None


def _load(
    path: Path, state: FileState | None, decode: Callable[[Fields], dict[K, Rates | None]]
) -> dict[K, Rates | None]:
    document: Document[dict[K, Rates | None]] = Document(path, decode, {})
    try:
        document.refresh()
        _unreadable[path] = state, document.unreadable
    except SourceError:
        _unreadable[path] = state, [UnreadableFact(path, "prices")]
    return document.content
