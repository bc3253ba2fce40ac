"""Sessions and turns: who began them, how they ended, and where they belong."""

import json

import pytest

from tests.support import HOUR, MINUTE
from tests.support.hermes import Hermes


@pytest.fixture
def hermes(home, clock):
    return Hermes(home, clock, schema=26)


def origins(scrape):
    return scrape.nonzero("origin", "lens_turns_total")


def outcomes(scrape):
    return scrape.nonzero("outcome", "lens_sessions")


def sources(scrape):
    return scrape.by("source", "lens_sessions_started_total")


def projects(scrape):
    return scrape.by("project", "lens_project_cost_usd_total")


class TestTurns:
    @pytest.mark.parametrize(
        ("text", "origin"),
        [
            ("Hello", "human"),
            ("What does [System: mean?", "human"),
            ("[System note: the session was reset]\n\nHello", "human"),
            ("[Note: the model was switched]\n\nHello", "human"),
            ("[IMPORTANT: The user has invoked the deploy skill]", "human"),
            ("\x00json:" + json.dumps([{"type": "image_url"}]), "human"),
            ("[CONTEXT COMPACTION] Earlier.\n--- END OF CONTEXT SUMMARY ---\n\nHello", "human"),
            ("[IMPORTANT: Background process p1 completed]", "system"),
            ("[ASYNC DELEGATION COMPLETE]", "system"),
            ("[Continuing toward your standing goal]", "system"),
            ("[System: Continue now.]", None),
            ("\x00json:" + json.dumps([{"type": "text", "text": "[System: Continue now.]"}]), None),
            ("[Your active task list was preserved]", None),
            ("You've reached the maximum number of tool-calling iterations allowed.", None),
            ("[CONTEXT COMPACTION] Earlier.", None),
            ("[CONTEXT SUMMARY]: Earlier.", None),
        ],
    )
    def test_by_their_text(self, hermes, exporter, text, origin):
        hermes.session().prompt(text)
        assert origins(exporter.poll()) == ({origin: 1} if origin else {})

    @pytest.mark.parametrize(
        ("kinds", "expected"),
        [
            (
                ["async_delegation_complete", "process_complete", "internal_notification", "auto_continue"],
                {"system": 4},
            ),
            (["hidden", "steer", "model_switch", "personality_switch"], {}),
            (["a_later_kind"], {"human": 1}),
        ],
    )
    def test_by_their_display_kind(self, hermes, exporter, kinds, expected):
        session = hermes.session()
        for kind in kinds:
            session.prompt(display_kind=kind)
        assert origins(exporter.poll()) == expected

    def test_by_their_session(self, hermes, exporter):
        hermes.session("cron_3f9a1c2b7d10_20260615_120000", source="cron").turn()
        parent = hermes.session(source="telegram")
        parent.turn()
        parent.subagent().turn()
        scrape = exporter.poll()
        for source, origin in {"cron": "cron", "telegram": "human", "subagent": "subagent"}.items():
            assert scrape.nonzero("origin", "lens_turns_total", source=source) == {origin: 1}

    def test_overheard_chat_and_other_roles_are_no_turns(self, hermes, exporter):
        session = hermes.session(source="discord")
        session.prompt(observed=1)
        session.message("system", "You are helpful.")
        session.message("session_meta")
        session.prompt(observed=0)
        scrape = exporter.poll()
        assert (scrape.turns, scrape.sum("lens_exporter_skipped_rows_total")) == (1, 0)

    def test_rewound_and_unanswered_turns_did_happen(self, hermes, exporter):
        session = hermes.session()
        session.prompt(active=0, compacted=0)
        session.prompt(active=None)
        assert exporter.poll().turns == 2

    def test_a_summary_in_either_role_is_a_compression(self, hermes, exporter):
        session = hermes.session()
        session.message("user", "[CONTEXT COMPACTION] First.")
        session.message("assistant", "[CONTEXT SUMMARY]: Second.")
        session.message("user", "Third, known only by its flag.", _compressed_summary=1)
        scrape = exporter.poll()
        assert (scrape.sum("lens_compressions_total"), origins(scrape)) == (3, {})


class TestOutcomes:
    @pytest.mark.parametrize(
        ("outcome", "reasons"),
        [
            ("completed", "cli_close agent_close user_exit cron_complete webhook_complete"),
            ("failed", "cron_failed cron_incomplete_no_output api_error timeout content_filter max_runtime"),
            ("cancelled", "cancelled user_interrupt"),
            ("closed", "idle_timeout ws_orphan_reap lru_evict session_reset daily compression branched a_later_reason"),
        ],
    )
    def test_by_end_reason(self, hermes, exporter, outcome, reasons):
        for reason in reasons.split():
            hermes.session(source=reason).end(reason)
        found = exporter.poll().nonzero("source", "lens_sessions", outcome=outcome)
        assert found == dict.fromkeys(reasons.split(), 1)

    def test_a_session_runs_rests_ends_and_is_resumed(self, hermes, exporter):
        session = hermes.session()
        session.turn()
        assert outcomes(exporter.poll(after=4 * MINUTE)) == {"running": 1}
        assert outcomes(exporter.poll(after=2 * MINUTE)) == {"open": 1}
        session.end()
        assert outcomes(exporter.poll(after=HOUR)) == {"completed": 1}
        session.set(ended_at=None, end_reason=None)
        session.prompt()
        scrape = exporter.poll()
        assert (outcomes(scrape), scrape.sessions) == ({"running": 1}, 1)

    def test_a_heartbeat_keeps_a_session_running(self, hermes, exporter, clock):
        session = hermes.session()
        session.prompt()
        exporter.poll(after=HOUR)
        session.set(last_activity_at=clock.now)
        assert outcomes(exporter.poll()) == {"running": 1}

    def test_hidden_archived_and_empty_sessions_count(self, hermes, exporter):
        hermes.session(hidden=1).turn(1)
        hermes.session(archived=1).turn(2)
        hermes.session()
        scrape = exporter.poll()
        assert (scrape.sessions, scrape.sum("lens_sessions"), scrape.cash) == (3, 3, 3)

    def test_a_local_session_has_the_source_of_its_surface(self, hermes, exporter):
        hermes.upgrade(33)
        hermes.session(source="local", created_source="desktop")
        hermes.session(source="local")
        hermes.session(source="slack", created_source="desktop")
        assert sources(exporter.poll()) == {"desktop": 1, "local": 1, "slack": 1}

    def test_a_placeholder_source_that_is_filled_in(self, hermes, exporter):
        session = hermes.session(source="unknown")
        exporter.poll()
        session.set(source="telegram")
        scrape = exporter.poll()
        assert (scrape.nonzero("source", "lens_sessions"), scrape.sessions) == ({"telegram": 1}, 1)


class TestProjects:
    @pytest.mark.parametrize(
        ("columns", "project"),
        [
            ({"git_repo_root": "/home/ada/shop", "cwd": "/home/ada/shop/src"}, "shop"),
            ({"git_repo_root": "", "cwd": "/home/ada/my notes/"}, "my notes"),
            ({"cwd": "C:\\Users\\ada\\shop"}, "shop"),
            ({"cwd": "/"}, "cli"),
            ({"source": "telegram"}, "telegram"),
        ],
    )
    def test_the_repository_or_else_the_folder_or_else_the_source(self, hermes, exporter, columns, project):
        hermes.session(**columns).turn(2)
        scrape = exporter.poll()
        assert projects(scrape) == {project: 2}
        assert scrape.nonzero("lane", "lens_project_tokens_total", project=project) == {"input": 1_000, "output": 100}

    def test_helpers_and_subagents_work_for_their_sessions_project(self, hermes, exporter):
        session = hermes.session(cwd="/srv/shop")
        session.spend(1, task="vision")
        session.subagent().subagent().turn(2)
        assert projects(exporter.poll()) == {"shop": 3}


class TestLineage:
    @pytest.fixture
    def parent(self, hermes):
        parent = hermes.session(session_key="chat-1")
        parent.turn(1, prompt="go on")
        return parent

    @pytest.mark.parametrize("marker", ["_delegate_from", None])
    def test_a_subagent_with_its_parents_source(self, parent, exporter, marker):
        parent.child(marker).turn(2, prompt="go on")
        scrape = exporter.poll()
        assert origins(scrape) == {"human": 1, "subagent": 1}
        assert scrape.by("source", "lens_cost_usd_total") == {"cli": 1, "subagent": 2}

    @pytest.mark.parametrize(
        ("marker", "parent_ended"),
        [
            ("_branched_from", None),
            (None, "branched"),
            ("_reset_from", None),
            (None, "session_reset"),
            (None, "session_switch"),
            (None, "compression"),
        ],
    )
    def test_a_branch_reset_or_continuation_is_no_subagent(self, parent, exporter, marker, parent_ended):
        if parent_ended:
            parent.end(parent_ended)
        parent.child(marker, session_key="chat-1").turn(2)
        scrape = exporter.poll()
        assert (sources(scrape), origins(scrape), scrape.cash) == ({"cli": 2}, {"human": 2}, 3)

    def test_a_reset_copies_nothing_so_the_same_prompt_is_a_new_turn(self, parent, exporter):
        parent.end("session_reset")
        parent.child("_reset_from").prompt("go on")
        assert origins(exporter.poll()) == {"human": 2}

    def test_a_child_in_another_chat_is_no_reset(self, parent, exporter):
        parent.end("session_reset")
        parent.child(session_key="chat-2")
        assert sources(exporter.poll()) == {"cli": 1, "subagent": 1}

    def test_an_inherited_marker_is_not_trusted(self, hermes, parent, exporter):
        branch = parent.child("_branched_from")
        inherited = json.dumps({"_branched_from": parent.id})
        hermes.session(parent_session_id=branch.id, model_config=inherited).turn()
        assert sources(exporter.poll()) == {"cli": 2, "subagent": 1}

    def test_a_subagent_that_compresses_stays_one(self, parent, exporter):
        subagent = parent.child()
        subagent.turn()
        subagent.compress().turn()
        scrape = exporter.poll()
        assert (sources(scrape), origins(scrape)) == ({"cli": 1, "subagent": 2}, {"human": 1, "subagent": 2})

    @pytest.mark.parametrize("config", ['{"_delegate_from', '["_branched_from"]', '{"_branched_from": null}'])
    def test_an_invalid_model_config_holds_no_marker(self, hermes, parent, exporter, config):
        hermes.session(parent_session_id=parent.id, model_config=config)
        assert sources(exporter.poll()) == {"cli": 1, "subagent": 1}

    def test_a_marker_is_trusted_once_the_parent_is_gone(self, hermes, exporter):
        hermes.session(parent_session_id="gone", model_config='{"_delegate_from": "gone"}').turn(1)
        hermes.session(model_config='{"_branched_from": "gone"}').turn(2)
        assert exporter.poll().by("source", "lens_cost_usd_total") == {"subagent": 1, "cli": 2}

    @pytest.mark.parametrize("parents", [{"a": "a"}, {"a": "b", "b": "c", "c": "a"}, {"a": "gone"}])
    def test_cycles_and_missing_parents_lose_nothing(self, hermes, exporter, parents):
        for child, parent in parents.items():
            marker = json.dumps({"_branched_from": parent})
            hermes.session(child, parent_session_id=parent, model_config=marker).turn(1)
        exporter.poll()
        hermes.sql("INSERT INTO messages (session_id, role, timestamp) VALUES ('a', 'user', ?)", hermes.clock.now)
        scrape = exporter.poll()
        assert (scrape.sessions, scrape.cash, scrape.turns) == (len(parents), len(parents), len(parents) + 1)
