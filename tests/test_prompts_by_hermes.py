"""Hermes writes user rows of its own. Some start a turn that no person asked for, and some start none."""

import pytest

from tests.support.hermes import SUMMARY, Hermes
from tests.support.live import active, begin, finish, near, observed, outcomes

RESTATED = "[STILL IN PROGRESS — this is the active request, restated after the compaction boundary.]\nadd it up"
GO_ON = "Continue from the compressed conversation context above. No user turn is left."


@pytest.fixture(params=[22, 31], ids=["no uids", "uids"])
def hermes(request, home, clock):
    return Hermes(home, clock, schema=request.param)


def origins(scrape):
    return scrape.nonzero("origin", "lens_turns_total")


def merged(row, summary):
    prior = f"[PRIOR CONTEXT — for reference only]\n{row['content']}\n\n[END OF PRIOR CONTEXT — SUMMARY BELOW]\n\n"
    return row | {"content": prior + SUMMARY.format(summary), "_compressed_summary": 1}


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("[/loop wakeup #12, every 5s]\nRecurring task: look", "system"),
        ("[Heartbeat — recurring instruction, every 10m]\nlook", "system"),
        ('[Cronjob "backup" output — scheduled job, not the user.]\n\ndone', "system"),
        ("[IMPORTANT: 3 background processes completed.]", "system"),
        ("[IMPORTANT: Background process proc_1 completed]", "system"),
        ("[Background process proc_4f2a heartbeat #2]", "system"),
        ("work kanban task t_16256c00", "system"),
        ("work kanban task t_16256c00 first, then lunch", "human"),
        ("[IMPORTANT: 3 things to do]", "human"),
        ("[Heartbeat] is it alive?", "human"),
        ("What does [/loop wakeup #1] mean?", "human"),
        (f"Why did you write this: {RESTATED}", "human"),
    ],
)
def test_who_started_the_turn(hermes, exporter, text, origin):
    session = hermes.session()
    session.turn(prompt=text)
    session.turn(prompt=text)
    scrape = exporter.poll()
    assert (origins(scrape), outcomes(scrape, origin=origin)) == ({origin: 2}, {"completed": 2})


def test_no_person_writes_to_a_board_worker(hermes, exporter):
    hermes.session(source="kanban").turn(prompt="The task is not closed yet. Go on.")
    assert origins(exporter.poll()) == {"system": 1}


def test_a_jobs_output_that_is_only_shown_in_a_chat_starts_no_turn(hermes, exporter):
    session = hermes.session(source="telegram")
    session.turn()
    session.prompt("[Cron delivery: backup]\nAll done.")
    scrape = exporter.poll()
    assert (origins(scrape), active(scrape)) == ({"human": 1}, {})


@pytest.mark.parametrize("text", [RESTATED, GO_ON])
@pytest.mark.parametrize("place", ["with the summary", "in its own row", "in a child session"])
def test_a_turn_goes_on_through_compressions(hermes, exporter, clock, text, place):
    session = hermes.session("chat")
    started_at = begin(session, text="add it up")
    for done in (1, 2):
        session.spend(1)
        session.tool()
        exporter.poll()
        kept, summary = session.transcript()[-2:], SUMMARY.format(done)
        if place == "in a child session":
            session.end("compression")
            session = session.child()
        for content in [f"{summary}\n\n{text}"] if place == "with the summary" else [summary, text]:
            session.prompt(content)
        for row in kept:
            session.insert_in_bulk([row], keep_stamps=place != "in a child session")
        scrape = exporter.poll()
        assert active(scrape) == {"chat": near(started_at)}
        assert (active(scrape, "cost_usd"), active(scrape, "tool_calls")) == ({"chat": done}, {"chat": done})
    finish(session, usd=1)
    scrape = exporter.poll()
    assert (origins(scrape), outcomes(scrape)) == ({"human": 1}, {"completed": 1})
    assert (observed(scrape, "cost_usd"), scrape.tool_calls, scrape.sum("lens_compressions_total")) == ((1, 3), 2, 2)


@pytest.mark.parametrize("keep_stamps", [True, False])
@pytest.mark.parametrize("position", [0, 1], ids=["into a prompt", "into a reply"])
def test_a_summary_merged_into_a_kept_row_counts_once(hermes, exporter, position, keep_stamps):
    session = hermes.session()
    session.turn()
    originals = session.transcript()
    for compressions in (1, 2):  # the second is merged into the same row
        rows = [*originals]
        rows[position] = merged(rows[position], compressions)
        for _ in range(3):
            session.insert_in_bulk(rows, keep_stamps)
            scrape = exporter.poll()
            assert (scrape.turns, scrape.sum("lens_compressions_total")) == (1, compressions)
            exporter.stop()
    session.branch()
    assert exporter.poll().sum("lens_compressions_total") == 2


def test_the_notice_after_a_compression_that_left_no_request_is_no_answer(hermes, exporter):
    session = hermes.session()
    session.prompt()
    session.reply("Context was compacted. The previous response is complete — awaiting your next message.")
    assert outcomes(exporter.poll()) == {"failed": 1}
