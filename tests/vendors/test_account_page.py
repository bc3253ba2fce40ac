"""What on this host used a quota."""

from tests.reports.pages import Pages
from tests.support import DAY
from tests.support.vendors import NOW, as_json, credentials_of, serve, write_credentials


def test_a_dollar_limit_is_ranked_by_the_dollars_of_its_window(asked, exporter, hermes, home, stand_in, clock):
    write_credentials(home, **credentials_of("openrouter"))
    serve(stand_in, "openrouter", as_json({"data": {"limit": 10, "limit_remaining": 6, "limit_reset": "daily"}}))
    clock.now = NOW - DAY
    wordy = hermes.session("wordy", cwd="/code/docs")
    wordy.turn(20)
    exporter.poll()
    clock.now = NOW
    wordy.turn(1, input_tokens=900_000), hermes.session("dear", cwd="/code/api").turn(3)
    (account,) = asked().by("account", "lens_quota_used_ratio")
    report = Pages(lambda: exporter.poller, clock).json(f"/accounts/openrouter/{account}")
    rows = [(row["session"], row["cost_usd"], row["share_ratio"]) for row in report["sessions"]]
    assert rows == [("dear", 3, 0.75), ("wordy", 1, 0.25)] and report["local_use"]["cost_usd"] == 4
    assert "Of this host's spend on it in the window of key_limit, 75% went to api." in report["summary"]
