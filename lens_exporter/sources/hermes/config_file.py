"""The few things that we read from a profile's `config.yaml`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.sources.hermes.cells import name, wide_digest
from lens_exporter.sources.hermes.secret import NO_SECRET, Secret
from lens_exporter.sources.hermes.small_files import TEXT_SIZE_LIMIT, SmallFile, dig, entries, from_yaml

# Other names that Hermes accepts in `model.provider`.
_PROVIDER_ALIASES = {
    **dict.fromkeys(("glm", "z-ai", "z.ai", "zhipu"), "zai"),
    **dict.fromkeys(("kimi", "kimi-for-coding", "moonshot"), "kimi-coding"),
    **dict.fromkeys(("claude", "claude-code"), "anthropic"),
    "codex": "openai-codex",
    "deep-seek": "deepseek",
}
_HOST = re.compile(r"[a-z0-9_.:-]{1,128}")


class McpServer(NamedTuple):
    """Its path, query, headers, arguments and environment may be secret, so they are not kept."""

    name: str
    transport: str
    host: str
    enabled: bool


class Endpoints(NamedTuple):
    """What the profile connects to."""

    model_provider: Secret = NO_SECRET  # this and the next may hold `${NAME}`
    model_address: Secret = NO_SECRET
    mcp_servers: tuple[McpServer, ...] = ()


@dataclass(frozen=True)
class HermesConfig:
    settings: ProfileSettings = field(default_factory=ProfileSettings)
    endpoints: Endpoints = field(default_factory=Endpoints)


# Two collectors follow each file, and YAML is slow to parse.
_by_digest: WeakValueDictionary[int, HermesConfig] = WeakValueDictionary()


def config_file(home: Path) -> SmallFile[HermesConfig]:
    return SmallFile(home / "config.yaml", _parse_once, HermesConfig(), TEXT_SIZE_LIMIT)


def provider_id(written: str) -> str:
    return _PROVIDER_ALIASES.get(written.lower(), written.lower())


def _parse_once(content: bytes) -> HermesConfig:
    key = wide_digest(content)
    return _by_digest.get(key) or _by_digest.setdefault(key, _decode(from_yaml(content)))


def _decode(config: object) -> HermesConfig:
    servers = tuple(_server(name(str(key)), entry) for key, entry in entries(config, "mcp_servers"))
    settings = ProfileSettings(
        model=name(dig(config, "model")) or name(dig(config, "model", "default")),
        log_level=name(dig(config, "logging", "level")).upper(),
        mcp_servers=tuple(server.name for server in servers),
        disabled_mcp_servers=frozenset(server.name for server in servers if not server.enabled),
        cost_settings=tuple(_cost_settings(config)),
        plugins=_names(dig(config, "plugins", "enabled")) - _names(dig(config, "plugins", "disabled")),
    )
    provider, address = (Secret(str(dig(config, "model", key) or "")) for key in ("provider", "base_url"))
    return HermesConfig(settings, Endpoints(provider, address, servers))


def _server(server: str, entry: object) -> McpServer:
    enabled = str(dig(entry, "enabled")).strip().lower() not in ("false", "0", "no", "off")
    if not (address := dig(entry, "url")):
        return McpServer(server, "stdio", "", enabled)
    try:
        host = urlsplit(str(address)).hostname or ""
    except ValueError:
        host = ""
    return McpServer(server, "http", host if _HOST.fullmatch(host) else "", enabled)


def _cost_settings(config: object) -> Iterator[tuple[str, str]]:
    keys = [("compression", "threshold_tokens"), ("compression", "proactive_prune_min_result_chars")]
    for key in [*keys, *[("auxiliary", task, "model") for task, _ in entries(config, "auxiliary")]]:
        if isinstance(value := dig(config, *key), str | int | float) and value != "":
            yield ".".join(map(str, key)), name(str(value))


def _names(listed: object) -> frozenset[str]:
    return frozenset(map(name, listed) if isinstance(listed, list) else ())
