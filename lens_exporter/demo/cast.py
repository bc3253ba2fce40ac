"""The demo's models, profiles and cron jobs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lens_exporter.common.clock import DAY, HOUR, MINUTE
from lens_exporter.demo.work import BRIEFING, CHAT, CHECKUP, CODING, OPERATIONS, RESEARCH, WRITING, Work
from lens_exporter.model.usage import Rates

_FREE = Rates(0, 0, 0, 0)


class Model(NamedTuple):
    name: str
    provider: str
    cost_status: str
    rates: Rates  # the prices with which Hermes estimates the cost
    seconds: float  # how long a usual call takes
    error_share: float
    care: float  # the share of turns in which it follows its instructions


SONNET = Model("anthropic/claude-sonnet-4.6", "openrouter", "estimated", Rates(3, 0.3, 3.75, 15), 4.5, 0.004, 0.95)
OPUS = Model("anthropic/claude-opus-4.7", "openrouter", "estimated", Rates(5, 0.5, 6.25, 25), 8, 0.004, 0.98)
FLASH = Model("google/gemini-3-flash-preview", "openrouter", "estimated", Rates(0.5, 0.05, 0.5, 3), 1.6, 0.012, 0.8)
DEEPSEEK = Model("deepseek-v4-flash", "deepseek", "estimated", Rates(0.15, 0.003, 0.15, 0.6), 3, 0.006, 0.85)
GPT = Model("gpt-5.5", "openai-codex", "included", _FREE, 7, 0.003, 0.96)
CLAUDE_PLAN = Model("claude-opus-4-7", "anthropic", "estimated", Rates(5, 0.5, 6.25, 25), 8, 0.008, 0.98)
KIMI = Model("moonshotai/kimi-k2.5", "nous", "estimated", Rates(0.55, 0.2, 0.55, 3.3), 5, 0.02, 0.75)
GEMINI = Model("gemini-2.5-pro", "gemini", "unknown", _FREE, 9, 0.015, 0.9)
OSS = Model("openai/gpt-oss-120b", "huggingface", "unknown", _FREE, 3, 0.004, 0.85)
QWEN = Model("qwen3:32b", "custom", "unknown", _FREE, 16, 0.06, 0.55)


class Habit(NamedTuple):
    """A kind of session that a person starts again and again."""

    work: Work
    sessions_a_day: float
    sources: Sequence[str]
    models: Mapping[Model, int]  # each with its weight in a random choice
    projects: Sequence[str] = ()


class Job(NamedTuple):
    id: str
    name: str
    period: int
    work: Work | None = None  # None for a script
    model: Model = DEEPSEEK
    paused: bool = False


class Bot(NamedTuple):
    profile: str
    title: str
    model: Model
    fallback: Model
    keys: Sequence[str]  # names in its .env
    habits: Sequence[Habit] = ()
    jobs: Sequence[Job] = ()
    platforms: Sequence[str] = ()
    mcp_servers: Mapping[str, int] = {}  # each with the number of its tools


ROOM_ID, ROOM_NAME = "release-planning", "Release planning"
DISABLED_MCP_SERVER = "playwright"
FAILING_JOB = Job("5f0c2e7a91d4", "Sync orders", 2 * MINUTE)

ASSISTANT = Bot(
    "default",
    "Assistant",
    SONNET,
    FLASH,
    keys=["OPENROUTER_API_KEY", "TELEGRAM_BOT_TOKEN", "TWILIO_AUTH_TOKEN", "BRAVE_SEARCH_API_KEY"],
    habits=[
        Habit(CHAT, 10, ["telegram", "telegram", "discord"], {SONNET: 5, KIMI: 3, FLASH: 2}),
        Habit(WRITING, 3, ["desktop"], {SONNET: 3, KIMI: 2}, ["handbook", "blog"]),
    ],
    jobs=[
        Job("a3d91b6c0e52", "Daily briefing", DAY, BRIEFING, SONNET),
        Job("c8e4470fd21b", "Inbox triage", 3 * HOUR, CHAT, FLASH),
    ],
    platforms=["telegram", "discord"],
    mcp_servers={"calendar": 7, "notion": 19},
)
BUILDER = Bot(
    "coder",
    "Builder",
    GPT,
    SONNET,
    keys=["OPENROUTER_API_KEY"],
    habits=[
        Habit(
            CODING,
            11,
            ["cli", "cli", "tui"],
            {GPT: 5, CLAUDE_PLAN: 2, SONNET: 3},
            ["storefront", "storefront", "billing-api", "billing-api", "mobile-app", "data-pipeline"],
        )
    ],
    mcp_servers={"github": 26, "sentry": 14, DISABLED_MCP_SERVER: 21},
)
SCOUT = Bot(
    "research",
    "Scout",
    DEEPSEEK,
    FLASH,
    keys=[
        *("OPENROUTER_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY"),
        *("FIRECRAWL_API_KEY", "MONID_API_KEY", "SCRAPECREATORS_API_KEY", "HIVE_API_KEY", "BRIGHTDATA_API_KEY"),
    ],
    habits=[
        Habit(RESEARCH, 9, ["desktop"], {DEEPSEEK: 9, SONNET: 5, GEMINI: 5, OPUS: 1}, ["market-study", "papers"]),
    ],
    jobs=[
        Job("17b6f3a8c940", "Watch new papers", 6 * HOUR, BRIEFING),
        Job("e02d5c19ab77", "Competitor prices", DAY, BRIEFING, paused=True),
    ],
    mcp_servers={"arxiv": 4},
)
NIGHT_WATCH = Bot(
    "ops",
    "Night watch",
    QWEN,
    DEEPSEEK,
    keys=["DEEPSEEK_API_KEY"],
    habits=[Habit(OPERATIONS, 5, ["slack"], {QWEN: 3, DEEPSEEK: 2})],
    jobs=[
        FAILING_JOB,
        Job("9a41d7e6b203", "Check servers", 2 * HOUR, CHECKUP, QWEN),
        Job("64fb08c3d5e1", "Back up databases", DAY),
    ],
    platforms=["slack"],
    mcp_servers={"postgres": 5},
)
TRIP_PLANNER = Bot("travel", "Trip planner", FLASH, SONNET, keys=["OPENROUTER_API_KEY"])  # no longer in use
HELP_DESK = Bot(
    "helpdesk", "Help desk", OSS, OSS, keys=[], habits=[Habit(CHAT, 2, ["telegram"], {OSS: 1})], platforms=["telegram"]
)
BOTS = ASSISTANT, BUILDER, SCOUT, NIGHT_WATCH, TRIP_PLANNER, HELP_DESK
