"""What a profile's `config.yaml` connects it to: the main model's address, and MCP servers."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

import yaml

from lens_exporter.hermes.cells import name
from lens_exporter.hermes.secret import NO_SECRET, Secret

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
    model_provider: Secret = NO_SECRET  # this and the next may hold `${NAME}`
    model_address: Secret = NO_SECRET
    mcp_servers: tuple[McpServer, ...] = ()


def parse_endpoints(content: bytes) -> Endpoints:
    try:
        config = _mapping(yaml.safe_load(content))
    except Exception:  # for a bad value, PyYAML lets its converters' own exceptions through
        raise ValueError("not YAML") from None
    model = _mapping(config.get("model"))
    return Endpoints(
        Secret(str(model.get("provider") or "")),
        Secret(str(model.get("base_url") or "")),
        tuple(_server(str(key), _mapping(entry)) for key, entry in _mapping(config.get("mcp_servers")).items()),
    )


def provider_id(written: str) -> str:
    return _PROVIDER_ALIASES.get(written.lower(), written.lower())


def _server(server: str, entry: dict[object, object]) -> McpServer:
    enabled = str(entry.get("enabled")).strip().lower() not in ("false", "0", "no", "off")
    if not entry.get("url"):
        return McpServer(name(server), "stdio", "", enabled)
    try:
        host = urlsplit(str(entry["url"])).hostname or ""
    except ValueError:
        host = ""
    return McpServer(name(server), "http", host if _HOST.fullmatch(host) else "", enabled)


def _mapping(value: object) -> dict[object, object]:
    return value if isinstance(value, dict) else {}
