"""No key in a recorded name, and no title, reaches a label, a page or the ledger."""

import json

import pytest

from lens_exporter.sources.hermes.cells import name
from tests.reports.pages import Pages

SECRET = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
SHAPES = [
    f"sk-or-v1-{SECRET}",
    f"sk_or_v1_{SECRET}",
    f"ghp_{SECRET}",
    f"hf_{SECRET}",
    f"xai-{SECRET}",
    f"fc-{SECRET}",
    f"eyJ{SECRET}.a.b",
    f"123456789:{SECRET}",
    f"password={SECRET}",
    f"Bearer {SECRET}",
    f"https://me:{SECRET}@example.org",
    f"-----BEGIN PRIVATE KEY-----\n{SECRET}",
    f"\x1b[31msk-{SECRET}",
]


def everything_kept_or_shown(exporter):
    scrape = exporter.poll()
    pages = Pages(lambda: exporter.poller, exporter.clock).crawl(alike=2)
    files = [path.read_bytes().decode("latin-1") for path in exporter.state.iterdir()]
    return "\n".join([scrape.text, *pages.values(), *files])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("before", ["", "use_", "x" * 100 + " "])
def test_a_name_loses_its_secret_before_it_is_cut(shape, before):
    assert SECRET[:6] not in name(before + shape)
    assert name(name(shape)) == name(shape)


@pytest.mark.parametrize(
    "ordinary",
    [
        "mcp__huggingface__hf_doc_search",
        "npm_install_package",
        "pypi-publisher",
        "sk-learn-pipelines",
        "xai-grok-4-fast",
        "pplx-70b-online",
        "task-decomposition",
        "qwen3:32b",
        "rotate_api_key",
    ],
)
def test_an_ordinary_name_that_looks_a_little_like_a_key_stays(ordinary):
    assert name(ordinary) == ordinary


def test_a_key_in_any_name_is_counted_and_not_shown(hermes, exporter):
    key = SHAPES[0]
    session = hermes.session(source=key, model=key, provider=key, cwd=f"/src/{key}", title=f"Group: {key}")
    session.turn(2)
    session.spend(1, task=key)
    session.prompt()
    session.tool(key, json.dumps({"error": f"Unknown tool: {key}"}))
    session.tool("tool_call", arguments={"name": f"mcp__{key}__find"})
    session.tool("skill_view", arguments={"name": f"deploy {key}"})
    session.ask((key, {}))
    hermes.log_call(session, model=key, provider=key)
    hermes.log(f"tool {key} completed (1.00s, 10 chars)", session)
    hermes.log(f"Fallback activated: {key} → {key} ({key})", session)
    hermes.session(f"cron_{key}_20260615_120000", source="cron").end(key)

    assert SECRET not in everything_kept_or_shown(exporter).replace(f"cron_{key}", "")  # a session's id is no name
    scrape = exporter.scrape()
    assert scrape.by("model", "lens_cost_usd_total") == {"[redacted]": 3}
    assert scrape.by("tool", "lens_tool_calls_total") == {"[redacted]": 1, "mcp__[redacted]": 1, "skill_view": 1}
    assert scrape.by("skill", "lens_skill_invocations_total") == {"deploy [redacted]": 1}


def test_a_title_that_only_looks_like_a_room_is_not_kept(hermes, exporter):
    session = hermes.session(title="Group: privatewords")
    session.turn()
    session.subagent().turn()
    assert "privatewords" not in everything_kept_or_shown(exporter)


@pytest.mark.parametrize("wanted", ["r1", "laun", "=Launch"])
def test_a_room_that_is_listed_later_is_found_by_its_id_or_name(hermes, exporter, wanted):
    hermes.session("member", title="Group: r1 · t1").turn()
    hermes.session("other", title="Group: launch party").turn()
    exporter.poll()
    (hermes.home / "profile.yaml").write_text("ui_meta: {hermes-bots-groups: {rooms: {r1: {name: Launch}}}}")
    exporter.poll()
    assert Pages(lambda: exporter.poller, exporter.clock).ids(q=f"room:{wanted}") == ["member"]


def test_a_session_whose_id_is_redacted_in_its_label_is_found_by_that_label(hermes, exporter):
    hermes.session(f"api {SHAPES[0]}").turn()
    (label,) = exporter.poll().by("session", "lens_session_info")
    assert label.startswith("api [redacted]~")
    Pages(lambda: exporter.poller, exporter.clock).text(f"/sessions/default/{label}")
