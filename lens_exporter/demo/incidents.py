"""What goes wrong in the demo, and the busy half hour with which it opens."""

from collections.abc import Callable
from itertools import cycle, repeat

from lens_exporter.common.clock import DAY, MINUTE
from lens_exporter.demo.cast import GPT, SONNET
from lens_exporter.demo.routine import conversation, delegate, in_project, usual_calls, usual_turn
from lens_exporter.demo.session import APPROVED, Call, Session, Stage
from lens_exporter.demo.timeline import Script, Timeline
from lens_exporter.demo.work import BUILD, CHAT, CLEAN_UP, CODING, OPERATIONS, WEB_EXTRACT

# The only incidents before the demo opens: how long before, and the number of calls.
PAST_RUNAWAYS = {33.1 * DAY: 28, 9.2 * DAY: 33}


def recurring(timeline: Timeline, scene: Callable[[], Script], period: float) -> Script:
    while True:
        timeline.start(scene())
        yield period


def runaway(stage: Stage, calls: int = 36) -> Script:
    """Each failed build puts its whole log in the prompt, and none of the prompt is cached.

    At a call every 10 s, it passes $1 with the 9th and $5 with the 23rd.
    """
    session = Session(stage, "cli", SONNET, cwd=in_project("storefront"), title="Get the build to pass")
    session.is_cached, session.may_fail, session.compresses_at = False, False, 200_000
    session.context_tokens = 18_000
    build = BUILD._replace(line="webpack: resolving module graph, 1412 modules, 0 from the cache")
    fault = "FATAL ERROR: JavaScript heap out of memory"
    builds = [Call(build, f"npm run build -- --verbose --attempt {n + 1}", 5.5, 18_000, fault) for n in range(calls)]
    yield from session.turn("Get the build to pass. Do not stop until it does.", builds, "", "interrupted_by_user")
    session.end("cli_close")


def loop(stage: Stage) -> Script:
    session = Session(stage, "desktop", stage.bot.model, cwd=in_project("market-study"), title="Fetch the price list")
    session.may_fail = False
    refused = Call(WEB_EXTRACT, "https://prices.example/plans", 4, 0, WEB_EXTRACT.faults[0])
    yield from session.turn("Fetch the current price list.", repeat(refused, 60), "", "guardrail_halt")
    session.end("tui_close")


def unanswered_approval(stage: Stage) -> Script:
    session = Session(stage, "slack", stage.bot.fallback)
    session.may_fail = False
    waiting = Call(CLEAN_UP, "rm -rf /srv/cache/old-releases", 25 * MINUTE, 0, decision=APPROVED)
    yield from session.turn(OPERATIONS.prompts[1], [waiting], OPERATIONS.replies[1])
    session.end("session_reset")


def no_credit(stage: Stage) -> Script:
    """The gateway is up and connected, and for half an hour each message gets only an error text."""
    chats = [Session(stage, "telegram", stage.bot.model) for _ in range(3)]
    stage.out_of_credit.add(stage.bot.model.provider)
    for session, prompt in zip(5 * chats, cycle(CHAT.prompts)):
        yield from session.turn(prompt, [], "")
        yield 2 * MINUTE
    stage.out_of_credit.clear()
    for session in chats:
        session.may_fail = False
        yield from session.turn(CHAT.prompts[0], [], CHAT.replies[0])
        session.end("session_reset")


def orphaned_marathon(stage: Stage) -> Script:
    """A large session whose window was closed, so that Hermes ends it at its next start."""
    session = Session(stage, "tui", GPT, cwd=in_project("data-pipeline"))
    session.may_fail = False
    for prompt in CODING.prompts:
        yield from usual_turn(session, CODING, prompt, usual_calls(session, CODING, 30))
        yield 45 * MINUTE
    session.end("startup_orphan_reap")


def large_refactoring(stage: Stage) -> Script:
    session = Session(stage, "tui", GPT, cwd=in_project("billing-api"), compression_fallback_streak=2)
    session.may_fail = False
    for prompt in CODING.prompts[1:4]:
        yield from delegate(session, CODING, prompt, subagents=2, calls_each=24)
        yield 2
    session.end("tui_close")


def rush(stages: list[Stage], until: float) -> Script:
    """Keeps every agent busy, so that a new Prometheus has rates to show, at whatever hour the demo starts."""
    timeline = stages[0].timeline
    while timeline.now < until:
        for stage in stages:
            timeline.start(conversation(stage, stage.bot.habits[0]))
            yield timeline.about(35, 0.3)
