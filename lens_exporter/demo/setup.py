"""The files that say how the made-up Hermes is set up, and those of its gateway."""

import json
import shutil
from pathlib import Path

import yaml

from lens_exporter import plugin
from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.demo.cast import ASSISTANT, BOTS, BUILDER, DISABLED_MCP_SERVER, ROOM_ID, ROOM_NAME, TRIP_PLANNER, Bot
from lens_exporter.demo.files import iso, replace_file
from lens_exporter.runtime.vendor_watch import DEMO_MARK
from lens_exporter.sources.hermes.observer import PLUGIN_FOLDER, PLUGIN_NAME

_COMPANIONS = {
    "TWILIO_AUTH_TOKEN": f"TWILIO_ACCOUNT_SID=AC{'0' * 32}\n",
    "HIVE_API_KEY": "HIVE_CREDIT_REMAINING=$42.50\n",
}
# No process has this fingerprint, so the gateway is judged by its heartbeat, as one in a container is.
_GATEWAY_PROCESS = {"pid": 4_121, "start_time": 0.5}


def home_of(root: Path, bot: Bot) -> Path:
    return root if bot is ASSISTANT else root / "profiles" / bot.profile


def set_up_profile(home: Path, bot: Bot, now: float) -> None:
    servers = {
        name: {"url": f"https://{name}.mcp.example/", "enabled": name != DISABLED_MCP_SERVER}
        for name in bot.mcp_servers
    }
    config = {
        "model": {"default": bot.model.name, "provider": bot.model.provider},
        "approvals": {"timeout": 1_800},
        "mcp_servers": servers,
        "plugins": {"enabled": [PLUGIN_NAME]},
    }
    display: dict[str, object] = {"hermes-bots": {"title": bot.title}}
    if bot is ASSISTANT:
        replace_file(home / DEMO_MARK, "This home is made up. lens-exporter sends its keys nowhere.\n")
        display["hermes-bots-groups"] = {"rooms": {ROOM_ID: {"roomId": ROOM_ID, "name": ROOM_NAME}}}
        logins = {name: {"access_token": f"made-up-{name}-login"} for name in ("openai-codex", "nous", "xai-oauth")}
        resting = {"last_status": "exhausted", "last_error_code": 429, "last_error_reset_at": now + 3 * HOUR}
        keys = [{"id": "first", "last_status_at": now, **resting}, {"id": "second"}]
        replace_file(home / "auth.json", json.dumps({"providers": logins, "credential_pool": {"gemini": keys}}))
    if bot is TRIP_PLANNER:
        replace_file(home / "ESTOP", json.dumps({"engaged_at": iso(now), "reason": None}))
    if bot is BUILDER:
        login = {"accessToken": "cc-made-up-login", "refreshToken": "made-up", "expiresAt": (now + 999 * DAY) * 1000}
        replace_file(home / ".anthropic_oauth.json", json.dumps(login))
    offers = {name: {"tools": [{"name": f"tool_{n}"} for n in range(count)]} for name, count in bot.mcp_servers.items()}
    replace_file(home / "config.yaml", yaml.safe_dump(config))
    replace_file(home / "profile.yaml", yaml.safe_dump({"ui_meta": display}))
    replace_file(home / "cache" / "mcp_schema_cache.json", json.dumps(offers))
    replace_file(home / ".env", "".join(f"{key}=made-up-{key.lower()}\n{_COMPANIONS.get(key, '')}" for key in bot.keys))
    shutil.copytree(Path(plugin.__file__).parent, home / PLUGIN_FOLDER, ignore=shutil.ignore_patterns("__pycache__"))


def beat_gateway(root: Path, started_at: float, now: float, active_agents: int) -> None:
    """One gateway serves every profile that has a platform or a job."""
    platforms = {
        name if bot is ASSISTANT else f"{bot.profile}:{name}": {"state": "connected", "updated_at": iso(started_at + 2)}
        for bot in BOTS
        for name in bot.platforms
    }
    state = {
        **_GATEWAY_PROCESS,
        "gateway_state": "running",
        "updated_at": iso(now),
        "active_agents": active_agents,
        "served_profiles": [bot.profile for bot in BOTS if bot.platforms or bot.jobs],
        "platforms": platforms,
    }
    heartbeat = {**_GATEWAY_PROCESS, "start_time": started_at, "updated_at": iso(now)}
    replace_file(root / "state" / "gateway.heartbeat", json.dumps(heartbeat))
    replace_file(root / "gateway_state.json", json.dumps(state))
