"""Rules in the exporter as a user runs it."""

import signal

from tests.support.scrape import Scrape


def failures(scrape):
    return scrape.by("rule", "lens_rule_verdicts", verdict="fail")


def test_a_bad_rule_on_reload_keeps_the_old_rules(processes, live_hermes, home, state, tmp_path):
    live_hermes.session().turn()
    config = tmp_path / "config.yaml"
    config.write_text("rules: {old: {then: [call_tool: terminal]}}")
    server = processes.serve(home, state, "--config.file", config)
    server.ready().scrape_when(lambda scrape: failures(scrape) == {"old": 1})

    config.write_text("rules: {new: {then: [reply_contains: {patterns: '(', regex: true}]}}")
    server.send(signal.SIGHUP)
    server.logged(r"new\.then\[1\]\.reply_contains\.patterns\[1\]: bad regex")
    live_hermes.session().turn()
    server.scrape_when(lambda scrape: failures(scrape) == {"old": 2})

    config.write_text("rules: {new: {then: [reply_contains: '(']}}")
    server.send(signal.SIGHUP)
    server.scrape_when(lambda scrape: failures(scrape) == {"new": 2})


def test_once_grades_the_whole_backlog(processes, live_hermes, home, state, tmp_path):
    session, start = live_hermes.session(), live_hermes.clock.now
    rows = [
        {"role": ("user", "assistant")[n % 2], "content": f"text {n}", "timestamp": start + n / 1000}
        for n in range(2 * 350)
    ]
    session.insert_in_bulk(rows, keep_stamps=True)
    config = tmp_path / "config.yaml"
    config.write_text("rules: {tools: {then: [call_tool: terminal]}}")
    once = processes.once(home, state, "--config.file", config)
    assert once.wait() == 0
    scrape = Scrape(once.output)
    assert (failures(scrape), scrape.sum("lens_rule_waiting_turns")) == ({"tools": 350}, 0)
