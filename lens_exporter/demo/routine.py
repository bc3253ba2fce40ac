"""What the demo's agents do on an ordinary day."""

import json
from collections.abc import Sequence

from lens_exporter.common.clock import DAY
from lens_exporter.demo.cast import FLASH, OPUS, ROOM_ID, Habit, Model
from lens_exporter.demo.session import Attempt, Call, Session, Stage, usual_call
from lens_exporter.demo.timeline import Script
from lens_exporter.demo.work import CHAT, CODING, RESEARCH, Tool, Work

_DELEGATE = Tool("delegate_task", "goal", [], "All subagents have reported.", 0, 0)
_ENDINGS = {"text_response": 97, "interrupted_by_user": 2.2, "max_iterations_reached": 0.8}
_CHAT_DAYS = 14


def in_project(name: str) -> str:
    return f"/home/demo/{name}"


def follow_habit(stage: Stage, habit: Habit) -> Script:
    while True:
        yield from stage.timeline.wait_for_event(habit.sessions_a_day)
        stage.timeline.start(conversation(stage, habit))


def conversation(stage: Stage, habit: Habit) -> Script:
    timeline, chance, work = stage.timeline, stage.timeline.chance, habit.work
    (model,) = chance.choices([*habit.models], [*habit.models.values()])
    folder = in_project(chance.choice(habit.projects)) if habit.projects else None
    session = Session(stage, chance.choice(habit.sources), model, cwd=folder)
    is_brief = model is OPUS  # more of it would cost as much as a runaway
    turns = 1 if is_brief else chance.randint(1, work.most_turns)
    for number, prompt in enumerate(chance.sample(work.prompts, turns)):
        if work in (CODING, RESEARCH) and not is_brief and timeline.happens(0.07):
            yield from delegate(session, work, prompt, subagents=chance.randint(1, 3), calls_each=5)
        elif not (yield from usual_turn(session, work, prompt)):
            if timeline.happens(0.5):
                break
            yield timeline.about(40)
            yield from usual_turn(session, work, prompt)
        if number == 0:
            session.auxiliary_call("title_generation", FLASH, 420, 12)
            session.set(title=prompt.partition(".")[0])
        if timeline.happens((1 - model.care) / 4):
            session.set(rewind_count=1)
        yield timeline.about(90, 0.8)
    if timeline.happens(0.8):  # many are never closed
        session.end("cli_close" if folder else "session_reset")


def usual_turn(session: Session, work: Work, prompt: str, calls: Sequence[Call] | None = None) -> Attempt:
    timeline = session.stage.timeline
    if calls is None:
        calls = usual_calls(session, work, round(timeline.about(work.calls_a_turn, 0.6) - 0.5))
    reply = timeline.chance.choice(work.replies)
    if timeline.happens(session.model.care):
        if any(call.tool.name.startswith("web_") for call in calls):
            reply += " Source: https://journal.example/articles/412"
    elif calls:
        calls = [*calls, calls[-1]]
    (ending,) = timeline.chance.choices([*_ENDINGS], [*_ENDINGS.values()])
    return (yield from session.turn(prompt, calls, reply, ending if calls and session.is_attended else "text_response"))


def usual_calls(session: Session, work: Work, count: int) -> list[Call]:
    timeline = session.stage.timeline
    return [usual_call(timeline, tool) for tool in timeline.chance.choices(work.tools, k=count)]


def delegate(parent: Session, work: Work, prompt: str, subagents: int, calls_each: int) -> Script:
    stage, unfinished = parent.stage, subagents

    def subagent() -> Script:
        nonlocal unfinished
        marker = json.dumps({"_delegate_from": parent.id})
        child = Session(stage, "subagent", parent.model, parent_session_id=parent.id, model_config=marker)
        yield from usual_turn(child, work, f"Do your part of this: {prompt}", usual_calls(child, work, calls_each))
        child.end("agent_close")
        unfinished -= 1

    def all_of_them() -> Script:
        for number in range(subagents):
            stage.timeline.start(subagent(), stage.timeline.now + number)
        while unfinished:
            yield 2

    yield from parent.turn(prompt, [Call(_DELEGATE, prompt, 0.1, 0, meanwhile=all_of_them())], work.replies[-1])


def bot_chat(stage: Stage, model: Model) -> Script:
    """A chat that stays open for weeks, and so reads its whole past again with each call."""
    timeline = stage.timeline
    while True:
        session, reset_at = Session(stage, "desktop", model, title="Bot Chat"), timeline.now + _CHAT_DAYS * DAY
        session.compresses_at, session.may_fail = 150_000, False
        while timeline.now < reset_at:
            yield from usual_turn(session, CHAT, timeline.chance.choice(CHAT.prompts))
            yield from timeline.wait_for_event(times_a_day=14)
        session.end("session_reset")


def group_chat(members: Sequence[Stage]) -> Script:
    def answer(stage: Stage, title: str) -> Script:
        session = Session(stage, "bot_room", stage.bot.model, title=title)
        yield from usual_turn(session, stage.bot.habits[0].work, "What is left before the release?")

    timeline = members[0].timeline
    title = f"Group: {ROOM_ID} · {timeline.hex(6)}"
    for stage in members:
        timeline.start(answer(stage, title))
        yield 20
