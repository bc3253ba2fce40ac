"""Label values are bounded, valid whatever Hermes recorded, and never conversation text."""

import json
import logging

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_open_metrics

from tests.support import DAY
from tests.support.hermes import FAILED, OK

# For each capped label: the family that counts it, and how a value is used once.
USES = {
    "model": ("lens_model_calls_total", lambda hermes, value: hermes.session(model=value).spend()),
    "provider": ("lens_model_calls_total", lambda hermes, value: hermes.session(provider=value).spend()),
    "source": ("lens_sessions_started_total", lambda hermes, value: hermes.session(source=value)),
    "task": ("lens_model_calls_total", lambda hermes, value: hermes.session().spend(task=value)),
    "project": ("lens_project_cost_usd_total", lambda hermes, value: hermes.session(cwd=f"/srv/{value}").spend()),
    "tool": ("lens_tool_calls_total", lambda hermes, value: hermes.session().tool(value)),
    "group": ("lens_tool_calls_total", lambda hermes, value: hermes.session().tool(f"mcp__{value}__tool")),
    "skill": (
        "lens_skill_invocations_total",
        lambda hermes, value: hermes.session().tool("skill_view", OK, {"name": value}),
    ),
}


class TestCaps:
    @pytest.mark.parametrize("label", USES)
    def test_later_values_fold_into_other_and_stay_there_across_a_restart(self, hermes, exporter, label):
        family, use = USES[label]
        exporter.configure(label_limits={label: 2})
        for values in ("yz", "bc"):
            for value in values:
                use(hermes, value)
            exporter.poll()
        exporter.stop()
        for value in "abz":
            use(hermes, value)
        scrape = exporter.poll()
        found = {value.removeprefix("mcp:"): count for value, count in scrape.by(label, family).items()}
        assert found == {"y": 1, "z": 2, "other": 4}
        assert scrape.by("label", "lens_exporter_folded_labels_total").keys() == {label}

    def test_every_family_folds_alike_and_keeps_its_sum(self, hermes, exporter):
        exporter.configure(label_limits={"model": 1, "source": 1})
        for name, usd in {"first": 1, "second": 2, "third": 4}.items():
            hermes.session(model=name, source=name).turn(usd)
            hermes.log_call(model=name)
            scrape = exporter.poll()
        assert scrape.by("model", "lens_cost_usd_total") == {"first": 1, "other": 6}
        assert scrape.by("model", "lens_window_cost_usd", window="1h") == {"first": 1, "other": 6}
        assert scrape.by("model", "lens_api_latency_seconds_count") == {"first": 1, "other": 2}
        assert (
            scrape.by("source", "lens_sessions") == scrape.by("source", "lens_turns_total") == {"first": 1, "other": 2}
        )

    def test_a_folded_model_keeps_its_own_price(self, hermes, exporter):
        exporter.configure(label_limits={"model": 1}, prices=[{"model": "second", "input": 3_000, "output": 0}])
        for model in ("first", "second"):
            hermes.session(model=model).turn(1)
            scrape = exporter.poll()
        assert scrape.sum("lens_cost_usd_total", model="other") == 3
        assert scrape.sum("lens_window_cost_usd", model="other", window="1h") == 3

    def test_our_own_values_need_no_place(self, hermes, exporter):
        exporter.configure(label_limits={"task": 1, "group": 1, "source": 1})
        session = hermes.session()
        session.spend(task="vision")
        session.tool("mcp__stock__quote")
        exporter.poll()
        session.tool("terminal")
        session.subagent().spend()
        hermes.session(source="cron")
        scrape = exporter.poll()
        assert scrape.by("task", "lens_model_calls_total") == {"vision": 1, "main": 1}
        assert scrape.by("group", "lens_tool_calls_total") == {"mcp:stock": 1, "builtin": 1}
        assert scrape.by("source", "lens_sessions_started_total") == {"cli": 1, "subagent": 1, "cron": 1}

    def test_each_profile_has_its_own_places(self, hermes, exporter):
        exporter.configure(label_limits={"model": 1})
        hermes.session(model="first").turn(1)
        hermes.profile("work").session(model="second").turn(2)
        assert exporter.poll().by("model", "lens_cost_usd_total") == {"first": 1, "second": 2}

    def test_a_lowered_cap_takes_no_name_away_and_a_raised_one_makes_room(self, hermes, exporter):
        for limit, tools in [(2, "ab"), (1, "bc"), (3, "c")]:
            exporter.configure(label_limits={"tool": limit})
            for tool in tools:
                hermes.session().tool(tool)
            scrape = exporter.poll()
        assert scrape.by("tool", "lens_tool_calls_total") == {"a": 1, "b": 2, "other": 1, "c": 1}

    def test_a_value_that_is_called_other_shares_that_series(self, hermes, exporter):
        exporter.configure(label_limits={"model": 1})
        for model, usd in {"other": 1, "first": 2, "second": 4}.items():
            hermes.session(model=model).turn(usd)
            scrape = exporter.poll()
        assert scrape.by("model", "lens_cost_usd_total") == {"other": 5, "first": 2}
        assert len(scrape.series("lens_window_cost_usd", window="1h")) == 2


NAMES = {
    "quotes": b'say "hi"} 1',
    "backslashes": b"a\\nb\\",
    "new_lines": b"a\nb\r\n# EOF\n",
    "separators": "a\u2028b\x85c\x0bd\x1b[0m".encode(),
    "nul": b"a\x00b",
    "invalid_utf8": b"a\xff\xfeb\xed\xa0\x80",
    "very_long": "語".encode() * 5_000,
    "any_script": "模型 🦉 نموذج".encode(),
    "blank": b" ",
    "empty": b"",
    "other": b"other",
}


@pytest.mark.parametrize("case", NAMES)
def test_any_text_as_a_name_gives_a_valid_scrape(hermes, exporter, case):
    name = NAMES[case]
    escaped = name.decode(errors="surrogateescape")
    session = hermes.session()
    session.turn(2)
    session.spend(1, task="helper")
    session.tool("terminal", FAILED)
    session.tool("skill_view", OK, {"name": escaped})
    session.answer(*session.ask((f"mcp__{escaped}__tool", {})), None)
    text = "CAST(?1 AS TEXT)"
    for statement in [
        f"sessions SET model = {text}, billing_provider = {text}, source = {text}, cwd = {text}, end_reason = {text}",
        f"session_model_usage SET model = {text}, billing_provider = {text}, task = iif(task = '', '', 'a' || {text})",
        f"messages SET tool_name = {text} WHERE tool_name = 'terminal'",
    ]:
        hermes.sql(f"UPDATE {statement}", name)
    (hermes.home / "config.yaml").write_text(json.dumps({"model": escaped, "mcp_servers": {escaped[:100]: {}}}))
    (hermes.home / "profile.yaml").write_text(json.dumps({"ui_meta": {"hermes-bots": {"title": escaped}}}))
    hermes.append_log(b"2026-06-15 12:00:01,000 INFO agent: Fallback activated: %s \xe2\x86\x92 b (p)\n" % name[:900])

    scrape = exporter.poll()
    assert (scrape.cash, scrape.cash_in("1h"), scrape.sessions, scrape.turns, scrape.tool_calls) == (3, 3, 1, 1, 3)
    samples = [sample for family in scrape.families for sample in family.samples]
    assert len({(sample.name, *sample.labels.items()) for sample in samples}) == len(samples)
    assert max(len(value) for sample in samples for value in sample.labels.values()) < 200
    open_metrics = parse_open_metrics(exporter.poller.snapshot.body(open_metrics=True).decode())
    assert [sample.labels for family in open_metrics for sample in family.samples] == [s.labels for s in samples]
    exporter.stop()
    assert exporter.poll().counters() == scrape.counters()


@pytest.mark.parametrize("name", ['say "hi"} 1', "a\\nb\\", "模型 🦉", "acme/Big Model 2:free[1m]"])
def test_a_printable_name_is_served_as_it_is(hermes, exporter, name):
    hermes.session(model=name).turn(2)
    assert exporter.poll().by("model", "lens_cost_usd_total") == {name: 2}


def test_no_conversation_text_or_secret_leaves(hermes, exporter, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    secret = "zqprivate"
    private = ("title", "user_id", "system_prompt", "session_key", "billing_base_url", "compression_failure_error")
    session = hermes.session(cwd=f"/home/{secret}/shop", **dict.fromkeys(private, secret))
    session.turn(prompt=secret)
    session.reply(secret)
    session.tool("terminal", json.dumps({"output": secret, "exit_code": 0}), {"command": secret})
    session.tool("terminal", json.dumps({"error": f"password={secret}"}), {"command": secret})
    session.tool("skill_manage", secret, {"name": "deploy", "content": secret})
    session.message("assistant", secret, tool_calls=f"[{secret}")
    session.message(secret, secret)
    session.message("user", f"[CONTEXT COMPACTION] {secret}")
    session.set(input_tokens=secret, model_config=secret)
    hermes.log(f"conversation turn: session={session.id} model=large provider=p platform=cli history=1 msg='{secret}'")
    failure = f"error_type=APIError thread=T provider=p base_url=https://{secret} model=large summary=key {secret}"
    hermes.log(f"API call failed (attempt 1/3) {failure}\n{secret}", session, "WARNING")
    hermes.log(f'Tool terminal returned error (1.00s): {{"output": "{secret}"}}', session, "WARNING")
    hermes.log(f"API call #1: {secret}", session)
    (hermes.home / "config.yaml").write_text(f"api_key: {secret}\nmodel: {{default: large, api_key: {secret}}}")
    scrape = exporter.poll()
    assert (scrape.turns, scrape.tool_calls, scrape.sum("lens_api_errors_total")) == (1, 3, 1)

    (hermes.home / "config.yaml").write_text(f"api_key: [{secret}\n\t{secret}")
    hermes.store.write_text(secret * 1_000)
    broken = exporter.poll(after=DAY, down=[("default", "profile"), ("default", "store")])
    exporter.stop()
    kept = b"".join(path.read_bytes() for path in exporter.state.rglob("*") if path.is_file())
    assert b"shop" in kept and "config.yaml" in caplog.text
    for output in (scrape.text, broken.text, caplog.text, *capfd.readouterr(), kept.decode("latin-1")):
        assert secret not in output
