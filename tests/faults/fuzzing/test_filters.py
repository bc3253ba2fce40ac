import pytest

from lens_exporter.reports.session_filter import NameTest, as_term, parse_filter
from lens_exporter.sources.hermes import cells
from tests.faults import sized
from tests.faults.fuzzing.mutation import as_bytes, spoiled_text
from tests.support.hermes import FAILED

SESSIONS = {"a": ("large", 0.5, "my api"), "b": ("large", 2, "shop"), "c": ("small", 3, "my api")}
# Each with the sessions that it keeps.
TERMS = {
    "model:lar": "ab",
    "MODEL:=Small": "c",
    'project:"my api"': "ac",
    "project:\u201cshop\u201d": "b",
    "provider:open": "abc",
    "cost:>1": "bc",
    "cost<=$2.0": "ab",
    "tokens:1,100": "abc",
    "tokens:>1.2k": "",
    "tool:terminal": "b",
    "failed:no": "ac",
    "outcome:running": "abc",
    "source:cli": "abc",
    "profile:default": "abc",
    "id:=a": "a",
    "needle": "ab",
    'text:"the large needle"': "ab",
}


@pytest.fixture(autouse=True)
def sessions(hermes, exporter):
    for name, (model, usd, project) in SESSIONS.items():
        session = hermes.session(name, model=model, cwd=f"/src/{project}")
        session.turn(usd, "find the large needle" if model == "large" else "hello")
        if name == "b":
            session.tool(result=FAILED)
    exporter.configure(pages={"content": True})
    exporter.poll()


def some_terms(rng):
    terms = rng.sample([*TERMS], rng.randint(1, 4))
    return [term.translate({0x201C: '"', 0x201D: '"'}) for term in terms] if '"' in "".join(terms) else terms, terms


def test_terms_in_any_order_keep_what_each_keeps(rng, pages):
    for _ in range(sized(30, 100)):
        typed, terms = some_terms(rng)
        kept = set(SESSIONS).intersection(*map(TERMS.get, terms))
        assert set(pages.ids(q=rng.choice([" ", "  ", "\t", "\xa0"]).join(typed))) == kept, typed


def test_a_spoiled_filter_is_answered_or_refused_in_a_few_words(rng, pages):
    statuses = set()
    for _ in range(sized(200, 1_000)):
        text = spoiled_text(rng, " ".join(some_terms(rng)[0]))
        reply = pages.request("/sessions", q=as_bytes(text), format=rng.choice(["json", "html"]))
        statuses.add(reply.status_code)
        assert reply.status_code in (200, 400), text
        if reply.mimetype == "text/html":
            assert "<script>" not in reply.text, text
        elif reply.status_code == 400:
            assert len(reply.text) < 2_000 and reply.text.rstrip("\n").isprintable(), text
    assert statuses == {200, 400}


def test_a_spoiled_filter_in_a_command_ends_with_a_message(rng, cli, exporter):
    """Bytes that are not UTF-8 reach a command as lone surrogates, which a page never gets."""
    exporter.stop()
    places = "--hermes.home", exporter.home, "--state.dir", exporter.state, "--at", exporter.clock.now
    for term in TERMS:
        for text in (spoiled_text(rng, term), f"{term}\udcff"):
            result = cli.run("sessions", "--content", *places, "--", text)
            assert result.exit_code in (0, 1, 2) and isinstance(result.exception, SystemExit | None), text
            assert "a bug" not in result.output and "\x1b" not in result.output, text


def test_a_link_can_hold_any_name(rng):
    for _ in range(sized(1_000, 10_000)):
        name = cells.name(spoiled_text(rng, "my api"))
        assert parse_filter(as_term(f"project:={name}")).facets == [("project", NameTest(f"={name}"))]
