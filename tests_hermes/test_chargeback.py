"""Three people and a group on a real gateway. Each is charged what the scripted model served them."""

from collections import Counter

from pytest import approx

from tests_hermes.model import Reply
from tests_hermes.records import Records
from tests_hermes.telegram import GROUP, PEOPLE
from tests_hermes.waiting import until

FIRST, SECOND, THIRD = PEOPLE
TEAMS = {"payments": {"users": [f"telegram:{FIRST}"]}, "support": {"chats": [f"telegram:{GROUP}"]}}


def test_each_person_chat_and_team_costs_what_the_model_served(bot):
    bot.exporter.configure({"teams": TEAMS, "pages": {"content": True}})
    by_user, by_chat, by_team = Counter(), Counter(), Counter()

    def chat(person, team, *calls, in_group=False):
        """Each opens a session. Hermes then asks for its title, which costs too."""
        before, titles = len(bot.model.ledger), titled()
        bot.chat(person, *calls, in_group=in_group)
        until(lambda: titled() > titles, "the session's title")
        usd, name = sum(each.usd for each in bot.model.ledger[before:]), f"Person {person} (telegram:{person})"
        by_user[name] += usd
        by_chat[f"Test group (telegram:{GROUP})" if in_group else name] += usd
        by_team[team] += usd

    def titled():
        return sum(bool(row["title"]) for row in Records(bot.hermes.home("default")).sessions.values())

    chat(FIRST, "payments")
    chat(SECOND, "other", Reply(tool="terminal", arguments={"command": "echo hello"}))
    chat(THIRD, "other")
    chat(FIRST, "payments", in_group=True)
    chat(THIRD, "support", in_group=True)

    for by, expected in (("user", by_user), ("chat", by_chat), ("team", by_team)):
        assert {row[by]: row["cost_usd"] for row in bot.exporter.spend(by)} == approx(expected, abs=1e-8)
    assert bot.exporter.scrape().by("team", "lens_team_cost_usd_total") == approx(by_team, abs=1e-8)
