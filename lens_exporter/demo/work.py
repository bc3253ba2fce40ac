"""What the demo's agents are asked, which tools they call, and what comes back."""

from collections.abc import Sequence
from typing import NamedTuple


class Tool(NamedTuple):
    name: str
    parameter: str
    values: Sequence[str]  # `{}` stands for a number
    line: str  # its results repeat this line
    chars: int
    seconds: float
    failure_share: float = 0
    faults: Sequence[str] = ()
    needs_approval: bool = False


class Work(NamedTuple):
    prompts: Sequence[str]
    replies: Sequence[str]
    tools: Sequence[Tool]  # a tool that is listed twice is called twice as often
    most_turns: int
    calls_a_turn: float


def _weighted(*, common: Sequence[Tool], rare: Sequence[Tool]) -> list[Tool]:
    return [*common] * 6 + [*rare]


_CODE = ["src/checkout/step_{}.py", "src/api/routes_{}.py", "web/components/panel_{}.tsx", "tests/test_case_{}.py"]
_PROSE = ["notes/draft-{}.md", "chapters/section-{}.md"]
_CODE_LINE = "    total = sum(line.price * line.quantity for line in order.lines)"
_PROSE_LINE = "The second release cut the time to a first order from nine minutes to four."
_NO_FILE = ["File not found: src/checkout/legacy.py"]

_READ_CODE = Tool("read_file", "path", _CODE, _CODE_LINE, 2_600, 0.05, 0.03, _NO_FILE)
_READ_PROSE = Tool("read_file", "path", _PROSE, _PROSE_LINE, 2_200, 0.05, 0.02, _NO_FILE)
_SEARCH = Tool("search_files", "pattern", ["retry_{}", "TODO-{}"], "src/api/client.py:41: retries = 3", 700, 0.3)
_PATCH = Tool("patch", "path", _CODE, f"+{_CODE_LINE}", 400, 0.1, 0.06, ["Could not find a match for old_string"])
_WRITE = Tool("write_file", "path", _PROSE, "written", 8, 0.05, 0.02, ["Permission denied: /srv/handbook/index.md"])
BUILD = Tool(
    "terminal",
    "command",
    ["pytest -q tests/test_case_{}.py", "npm run build -- --chunk {}", "make check SHARD={}"],
    "tests/test_checkout.py ........................................ [ 64%]",
    1_100,
    7,
    0.1,
    [
        "AssertionError: expected 200, got 500",
        "AssertionError: expected 200, got 500",
        "ModuleNotFoundError: No module named 'redis'",
        "bash: pnpm: command not found",
    ],
)
_SHELL = Tool(
    "terminal",
    "command",
    ["ssh web-{} df -h", "journalctl -u worker@{} -n 40", "curl -s https://shop.example/health/{}"],
    "worker: batch done in 412 ms, 0 left in the queue",
    800,
    1.5,
    0.06,
    ["ssh: connect to host web-3 port 22: Connection timed out", "write error: No space left on device"],
)
CLEAN_UP = Tool("terminal", "command", ["rm -rf /srv/cache/build-{}"], "removed", 8, 1, needs_approval=True)
_WEB_SEARCH = Tool(
    "web_search",
    "query",
    ["checkout conversion benchmarks, page {}", "vector index recall, survey {}"],
    "https://journal.example/articles/412 A comparison of five approaches",
    1_400,
    1.4,
    0.02,
    ["Search timed out after 30 seconds"],
)
WEB_EXTRACT = Tool(
    "web_extract",
    "url",
    ["https://journal.example/articles/{}", "https://docs.example/guide/{}"],
    _PROSE_LINE,
    4_200,
    4,
    0.09,
    ["HTTP 429 Too Many Requests", "HTTP 429 Too Many Requests", "HTTP 403 Forbidden"],
)
_MEMORY = Tool("memory", "content", ["Reports are due on day {} of the quarter"], "saved", 6, 0.03)
_SKILL = Tool(
    "skill_view",
    "name",
    ["code-review", "code-review", "release-notes", "deep-research", "incident-report", "meeting-notes", "sql-style"],
    "1. Read the whole change before you comment on any part of it.",
    1_200,
    0.04,
)
_NEW_SKILL = Tool("skill_manage", "name", ["release-notes", "meeting-notes"], "updated", 8, 0.06)
_CLARIFY = Tool("clarify", "question", ["Shall I use option {}?"], "Yes, go ahead.", 15, 35)
_CALENDAR = Tool(
    "mcp__calendar__list_events",
    "query",
    ["the next {} hours"],
    "10:00 to 10:30 Release planning",
    300,
    0.8,
    0.04,
    ["HTTP 401 Unauthorized: the token has expired"],
)
_GITHUB = Tool(
    "mcp__github__get_pull_request", "number", ["{}"], _CODE_LINE, 3_000, 1.1, 0.03, ["HTTP 502 Bad Gateway"]
)
_ARXIV = Tool("mcp__arxiv__search_papers", "query", ["retrieval, page {}"], _PROSE_LINE, 2_000, 2.5)
_SQL = Tool(
    "mcp__postgres__query",
    "sql",
    ["SELECT * FROM orders ORDER BY id DESC LIMIT {}"],
    "48112 | paid | 39.90",
    900,
    0.6,
    0.07,
    ["connection refused: db.example:5432"],
)

CHAT = Work(
    [
        "What is on the calendar this afternoon?",
        "Find a train to the coast for Friday morning.",
        "Remember that the quarterly report is due early.",
        "Which messages need an answer today?",
        "Sum up what changed in the handbook this week.",
    ],
    ["Two things need you today; the rest can wait.", "Done. I have noted it for next time."],
    _weighted(common=[_CALENDAR, _WEB_SEARCH, _MEMORY], rare=[_READ_PROSE, _SKILL, _CLARIFY, WEB_EXTRACT]),
    most_turns=3,
    calls_a_turn=1.8,
)
WRITING = Work(
    [
        "Draft the release notes from this week's changes.",
        "Shorten the onboarding chapter by a third.",
        "Turn these meeting notes into a list of decisions.",
    ],
    ["The draft is saved. I marked two places that need a figure.", "It is shorter now, and no step was lost."],
    _weighted(common=[_READ_PROSE, _WRITE], rare=[_SKILL, _SKILL, _NEW_SKILL, _CLARIFY]),
    most_turns=3,
    calls_a_turn=3,
)
CODING = Work(
    [
        "The checkout test fails since the last merge. Find out why.",
        "Add pagination to the orders endpoint.",
        "Review the open pull request, and fix what you find.",
        "Move the tax rules into a module of their own.",
        "Why is the product list slow with a large cart?",
    ],
    ["Fixed: a rounding step ran twice. The tests pass.", "The change is in, with three new tests."],
    _weighted(
        common=[_READ_CODE, _READ_CODE, BUILD, BUILD, _PATCH, _SEARCH], rare=[_GITHUB, _GITHUB, _SKILL, CLEAN_UP]
    ),
    most_turns=3,
    calls_a_turn=6,
)
RESEARCH = Work(
    [
        "Compare the three largest providers on price and limits.",
        "What do recent papers say about long-context retrieval?",
        "Collect benchmarks for checkout conversion.",
    ],
    ["The sources agree on the trend, and differ on its size.", "The second option is cheaper at our volume."],
    _weighted(common=[_WEB_SEARCH, WEB_EXTRACT, WEB_EXTRACT], rare=[_ARXIV, _ARXIV, _SKILL, _READ_PROSE]),
    most_turns=2,
    calls_a_turn=5,
)
OPERATIONS = Work(
    [
        "The queue is growing. What is stuck?",
        "Free some disk space on the web servers.",
        "Did last night's job finish?",
    ],
    ["One worker had stalled. It is running again.", "All is well: the disks are under 70%."],
    _weighted(common=[_SHELL, _SHELL, _SQL], rare=[CLEAN_UP, CLEAN_UP, _SKILL]),
    most_turns=2,
    calls_a_turn=3.5,
)
BRIEFING = RESEARCH._replace(prompts=["Report what is new since the last run."], most_turns=1, calls_a_turn=3)
CHECKUP = Work(
    ["Check disks, queues and certificates, and report only what is wrong."],
    ["Nothing to report."],
    _weighted(common=[_SHELL], rare=[_SQL]),
    most_turns=1,
    calls_a_turn=2,
)
