"""Names in `.env` that we know but never send anywhere, and the reasons for having no figure."""

from enum import StrEnum
from typing import NamedTuple


class Reason(StrEnum):
    OPT_IN_NEEDED = "opt_in_needed"
    UNREADABLE = "unreadable"
    POINTS_ELSEWHERE = "points_elsewhere"
    OTHER_KIND_OF_KEY = "other_kind_of_key"
    NEEDS_MANAGEMENT_KEY = "needs_management_key"
    NO_FIGURE_KEPT = "no_figure_kept"
    NO_ADAPTER = "no_adapter"
    NO_KEY = "no_key"
    NO_QUOTA = "no_quota"
    NO_USAGE_ROUTE = "no_usage_route"
    ONLY_IN_BILLED_CALLS = "only_in_billed_calls"
    DISABLED = "disabled"


EXPLANATIONS = {
    Reason.OPT_IN_NEEDED: "Asking has an effect that you must agree to first",
    Reason.UNREADABLE: "Hermes gets the credential from a place that the exporter cannot read",
    Reason.POINTS_ELSEWHERE: "Hermes sends the key to a host that is not the vendor's",
    Reason.OTHER_KIND_OF_KEY: "The key is for another product of the vendor, or is an admin key",
    Reason.NEEDS_MANAGEMENT_KEY: "The balance needs a separate management key",
    Reason.NO_FIGURE_KEPT: "The figure that you keep in `.env` is missing, or is not a number",
    Reason.NO_ADAPTER: "The exporter has no adapter for it",
    Reason.NO_KEY: "The MCP server belongs to a service with an adapter, but `.env` has no key for that service",
    Reason.NO_QUOTA: "It has no quota or balance",
    Reason.NO_USAGE_ROUTE: "It offers no way to ask",
    Reason.ONLY_IN_BILLED_CALLS: "It reports limits or charges only in the reply to a billed call",
    Reason.DISABLED: "The MCP server is switched off",
}


class Unmeasured(NamedTuple):
    name: str
    variables: tuple[str, ...]
    reason: Reason
    domains: tuple[str, ...] = ()


UNMEASURED_SERVICES = (
    Unmeasured("brave", ("BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY"), Reason.ONLY_IN_BILLED_CALLS, ("brave.com",)),
    Unmeasured("telegram", ("TELEGRAM_BOT_TOKEN",), Reason.NO_QUOTA, ("telegram.org",)),
    Unmeasured("herenow", ("HERE_NOW_API_KEY", "HERENOW_API_KEY"), Reason.NO_USAGE_ROUTE, ("here.now",)),
    Unmeasured("typesafe", ("TYPESAFE_API_KEY",), Reason.ONLY_IN_BILLED_CALLS),
    Unmeasured("reef", ("REEF_API_KEY",), Reason.ONLY_IN_BILLED_CALLS),
)

# From a variable in `.env` to the name that Hermes gives its provider.
PROVIDER_KEYS = {
    "ALIBABA_CODING_PLAN_API_KEY": "alibaba-coding-plan",
    "ARCEEAI_API_KEY": "arcee",
    "AZURE_FOUNDRY_API_KEY": "azure-foundry",
    "DASHSCOPE_API_KEY": "alibaba",
    "GEMINI_API_KEY": "gemini",
    "GMI_API_KEY": "gmi",
    "GOOGLE_API_KEY": "gemini",
    "HF_TOKEN": "huggingface",
    "KILOCODE_API_KEY": "kilocode",
    "LM_API_KEY": "lmstudio",
    "NVIDIA_API_KEY": "nvidia",
    "OLLAMA_API_KEY": "ollama-cloud",
    "OPENAI_API_KEY": "openai-api",
    "OPENCODE_ZEN_API_KEY": "opencode-zen",
    "STEPFUN_API_KEY": "stepfun",
    "TOKENHUB_API_KEY": "tencent-tokenhub",
    "UPSTAGE_API_KEY": "upstage",
    "XAI_API_KEY": "xai",
    "XIAOMI_API_KEY": "xiaomi",
}


def is_hermes_own(variable: str) -> bool:
    """A secret that guards Hermes itself, and names no service."""
    return variable.startswith(("HERMES_", "GATEWAY_", "TOOL_GATEWAY_", "API_SERVER_", "WEBHOOK_"))
