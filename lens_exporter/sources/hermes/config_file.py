"""The few things that we read from a profile's `config.yaml`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.sources.hermes.cells import name, wide_digest
from lens_exporter.sources.hermes.fields import Fields, scalar, text, texts
from lens_exporter.sources.hermes.secret import NO_SECRET, Secret
from lens_exporter.sources.hermes.small_files import TEXT_SIZE_LIMIT, Document, from_yaml

# Other names that Hermes accepts in `model.provider`.
_PROVIDER_ALIASES = {
    **dict.fromkeys(("glm", "z-ai", "z.ai", "zhipu"), "zai"),
    **dict.fromkeys(("kimi", "kimi-for-coding", "moonshot"), "kimi-coding"),
    **dict.fromkeys(("claude", "claude-code"), "anthropic"),
    **dict.fromkeys(("kimi-cn", "moonshot-cn"), "kimi-coding-cn"),
    **dict.fromkeys(("minimax-china", "minimax_cn"), "minimax-cn"),
    **dict.fromkeys(("github", "github-copilot", "github-model", "github-models"), "copilot"),
    **dict.fromkeys(("go", "opencode_go", "opencode-go-sub"), "opencode-go"),
    **dict.fromkeys(("vercel", "vercel-ai-gateway", "ai_gateway", "aigateway"), "ai-gateway"),
    **dict.fromkeys(("novita-ai", "novitaai"), "novita"),
    **dict.fromkeys(("deep-infra", "deepinfra-ai"), "deepinfra"),
    **dict.fromkeys(("fireworks-ai", "fw"), "fireworks"),
    "mini-max": "minimax",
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
    is_model_route_known: bool = True  # false if the provider or the address is unreadable


@dataclass(frozen=True)
class HermesConfig:
    settings: ProfileSettings = field(default_factory=ProfileSettings)
    endpoints: Endpoints = field(default_factory=Endpoints)


@dataclass(frozen=True)
class _Decoded:
    config: HermesConfig
    unreadable: set[str]


class _ConfigFile(Document[HermesConfig]):
    """Two readers follow each file, and YAML is slow to parse, so they share the result."""

    _by_digest: ClassVar[WeakValueDictionary[int, _Decoded]] = WeakValueDictionary()

    def _decode_content(self, content: bytes) -> tuple[HermesConfig, set[str]]:
        key = wide_digest(content)
        self._decoded = self._by_digest.get(key) or _Decoded(*super()._decode_content(content))
        self._by_digest[key] = self._decoded
        return self._decoded.config, self._decoded.unreadable


def config_file(home: Path) -> Document[HermesConfig]:
    return _ConfigFile(home / "config.yaml", _decode, HermesConfig(), load=from_yaml, size_limit=TEXT_SIZE_LIMIT)


def provider_id(written: str) -> str:
    return _PROVIDER_ALIASES.get(written.lower(), written.lower())


def _decode(config: Fields) -> HermesConfig:
    model = config.child("model")
    if isinstance(model.value, str):
        model = Fields({"default": model.value})
    listed_servers = config.child("mcp_servers")
    servers = tuple(_server(name(key), entry) for key, entry in listed_servers.entries())
    settings = ProfileSettings(
        model=name(model.get("default", scalar)),
        log_level=name(config.child("logging").get("level", scalar)).upper(),
        mcp_servers=tuple(server.name for server in servers),
        has_every_mcp_server=not listed_servers.failed(),
        disabled_mcp_servers=frozenset(server.name for server in servers if not server.enabled),
        cost_settings=tuple(_cost_settings(config)),
        plugins=_enabled_plugins(config.child("plugins")),
    )
    provider, address = (Secret(model.get(key, text) or "") for key in ("provider", "base_url"))
    return HermesConfig(settings, Endpoints(provider, address, servers, not model.failed("provider", "base_url")))


def _server(server: str, entry: Fields) -> McpServer:
    enabled = (entry.get("enabled", scalar) or "").strip().lower() not in ("false", "0", "no", "off")
    if not (address := entry.get("url", scalar)):
        return McpServer(server, "http" if entry.failed("url") else "stdio", "", enabled)
    try:
        host = urlsplit(address).hostname or ""
    except ValueError:
        host = ""
    return McpServer(server, "http", host if _HOST.fullmatch(host) else "", enabled)


def _cost_settings(config: Fields) -> Iterator[tuple[str, str]]:
    for key in ("threshold_tokens", "proactive_prune_min_result_chars"):
        if value := config.child("compression").get(key, scalar):
            yield f"compression.{key}", name(value)
    for task, entry in config.child("auxiliary").entries():
        # Beside the tasks stand some plain settings.
        if isinstance(entry.value, dict) and (model := entry.get("model", scalar)):
            yield f"auxiliary.{task}.model", name(model)


def _enabled_plugins(plugins: Fields) -> frozenset[str] | None:
    enabled, disabled = (frozenset(map(name, plugins.get(key, texts) or ())) for key in ("enabled", "disabled"))
    return enabled - disabled if plugins.is_whole else None
