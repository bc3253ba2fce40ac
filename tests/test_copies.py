"""Hermes inserts old messages again under new ids. A copy counts nothing, and a real repeat counts."""

import pytest

from tests.support.exporter import small_batches
from tests.support.hermes import FAILED, SUMMARY, Hermes


@pytest.fixture(params=[22, 33], ids=["no uids", "uids"])
def hermes(request, home, clock):
    return Hermes(home, clock, schema=request.param)


@pytest.fixture(params=["polled", "restarted", "read afterwards"])
def between(request, exporter):
    """What the exporter does between the originals and their copies."""

    def between():
        if request.param != "read afterwards":
            exporter.poll()
        if request.param == "restarted":
            exporter.stop()

    return between


def conversation(hermes):
    """2 turns, and 2 tool calls of which 1 failed."""
    session = hermes.session()
    for prompt, result in [("first", "fine"), ("second", FAILED)]:
        session.prompt(prompt)
        session.tool(result=result)
        session.reply()
    return session


def counted(scrape):
    names = ["lens_turns_total", "lens_tool_calls_total", "lens_tool_failures_total", "lens_compressions_total"]
    return tuple(map(scrape.sum, names))


@pytest.mark.parametrize("keep_stamps", [False, True])
def test_compaction_in_place(hermes, exporter, between, keep_stamps):
    session = conversation(hermes)
    for _ in range(2):
        between()
        session.compact(keep=5, keep_stamps=keep_stamps)
    session.prompt("second")
    assert counted(exporter.poll()) == (3, 2, 1, 2)


def test_a_pruned_result_keeps_the_verdict_of_its_original(hermes, exporter, between):
    session = conversation(hermes)
    between()
    stubs = [
        row | {"content": "[Old tool output cleared]"} if row["role"] == "tool" else row for row in session.transcript()
    ]
    session.insert_in_bulk(stubs)
    assert counted(exporter.poll()) == (2, 2, 1, 0)


def test_a_chain_of_compression_children(hermes, exporter, between):
    session = conversation(hermes)
    for _ in range(2):
        between()
        session = session.compress(keep=5)
    hermes.clock.advance(1)
    session.prompt("second")
    scrape = exporter.poll()
    assert counted(scrape) == (3, 2, 1, 2)
    assert scrape.by("source", "lens_sessions_started_total") == {"cli": 3}


@pytest.mark.parametrize("roles_and_content_only", [False, True], ids=["CLI", "TUI"])
def test_the_same_prompt_typed_again_after_a_branch_is_a_new_turn(hermes, exporter, between, roles_and_content_only):
    session = conversation(hermes)
    between()
    branch = session.branch(roles_and_content_only)
    hermes.clock.advance(2)
    branch.prompt("second")
    assert counted(exporter.poll()) == (3, 2, 1, 0)


def test_a_new_prompt_ends_a_branchs_opening_run_at_once(hermes, exporter, between):
    session = conversation(hermes)
    between()
    branch = session.branch()
    branch.prompt("third")
    branch.tool()
    branch.prompt("second")
    assert counted(exporter.poll()) == (4, 3, 1, 0)


@pytest.mark.parametrize("keep_stamps", [False, True])
def test_a_transcript_that_is_deleted_and_inserted_again(hermes, exporter, keep_stamps):
    session = conversation(hermes)
    exporter.poll()
    session.rewrite(drop_last=4, keep_stamps=keep_stamps)
    session.prompt("second")
    assert counted(exporter.poll()) == (3, 2, 1, 0)


def test_undone_work_still_happened(hermes, exporter):
    conversation(hermes)
    hermes.sql("UPDATE messages SET active = 0")
    assert counted(exporter.poll()) == (2, 2, 1, 0)


def test_repeated_prompts_and_reused_call_ids_are_not_copies(hermes, exporter, between):
    session = hermes.session()
    for _ in range(3):
        session.prompt("continue")
        session.tool(arguments={"command": "make"}, call_id="call_0")
        between()
    assert counted(exporter.poll()) == (3, 3, 0, 0)


def test_a_subagent_that_repeats_its_parents_words_copies_nothing(hermes, exporter):
    conversation(hermes).subagent().prompt("first")
    assert exporter.poll().by("origin", "lens_turns_total") == {"human": 2, "subagent": 1}


def test_a_uid_marks_a_copy_that_nothing_else_would(home, clock, exporter):
    session = Hermes(home, clock, schema=33).session()
    session.prompt("queued", message_uid="same")
    exporter.poll()
    session.prompt("queued, then edited", message_uid="same")
    assert exporter.poll().turns == 1


def test_copies_that_a_migration_gave_uids_of_their_own(home, clock, exporter):
    hermes = Hermes(home, clock)
    conversation(hermes).compact(keep=5)
    hermes.upgrade(33)
    hermes.sql("UPDATE messages SET message_uid = 'random' || id")
    assert counted(exporter.poll()) == (2, 2, 1, 1)


@pytest.mark.parametrize(
    "merged",
    [
        SUMMARY.format(1) + "\n\n{}",
        "[PRIOR CONTEXT — for reference]\n{}\n\n[END OF PRIOR CONTEXT — SUMMARY BELOW]\n\n" + SUMMARY.format(1),
    ],
    ids=["0.13", "0.19"],
)
def test_a_summary_merged_into_a_prompt_is_known_by_the_prompt(hermes, exporter, merged):
    session = conversation(hermes)
    copied, unflushed = ({"role": "user", "content": merged.format(text)} for text in ("second", "third"))
    session.insert_in_bulk([session.transcript()[0], copied])
    assert counted(exporter.poll()) == (2, 2, 1, 1)
    session.insert_in_bulk([session.transcript()[0], unflushed])
    assert exporter.poll().turns == 3


def test_an_old_subagent_stays_one_when_its_parent_later_compresses(home, clock, exporter):
    parent = conversation(Hermes(home, clock, schema=11))
    parent.child().prompt("first")
    clock.advance(30)
    parent.compress()
    scrape = exporter.poll()
    assert scrape.by("origin", "lens_turns_total") == {"human": 2, "subagent": 1}
    assert scrape.by("source", "lens_sessions_started_total") == {"cli": 2, "subagent": 1}


def test_a_poll_in_the_middle_of_a_bulk_insert_waits_for_the_next_row(home, clock, exporter):
    session = conversation(Hermes(home, clock))
    exporter.poll()
    first, second = session.transcript()[:2]
    at = clock.now
    session.insert_in_bulk([first | {"timestamp": at}], keep_stamps=True)
    assert exporter.poll(after=0).turns == 2
    session.insert_in_bulk([second | {"timestamp": at + 1e-6}], keep_stamps=True)
    assert exporter.poll().turns == 2


def test_a_repeated_prompt_is_held_back_for_a_second_and_no_longer(home, clock, exporter):
    session = conversation(Hermes(home, clock))
    session.prompt("second")
    assert exporter.poll(after=0).turns == 2
    assert exporter.poll(after=1).turns == 3


@pytest.mark.parametrize("page", [2, 3, 4, 5, 7])
def test_the_result_is_the_same_wherever_a_page_ends(hermes, exporter, page):
    session = conversation(hermes)
    session.compact(keep=5)
    session.prompt("second")
    branch = session.compress().branch()
    hermes.clock.advance(2)
    branch.prompt("second")
    with small_batches(page):
        assert counted(exporter.poll()) == (4, 2, 1, 2)
