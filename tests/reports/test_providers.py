"""The page of a provider that no adapter asks."""

from tests.support import DAY, HOUR
from tests.support.vendors import KEY, MARK, row, write_credentials


def key(name, status, at, **more):
    marks = {"last_status": status, "last_status_at": at, "last_error_message": MARK}
    return row("manual", "api_key", name, access_token=f"{KEY}-{name}", **marks, **more)


def test_a_provider_with_no_adapter_has_its_use_and_the_marks_of_its_keys(hermes, exporter, pages):
    hermes.session(provider="alibaba").spend(64, input_tokens=9_000, output_tokens=0)
    exporter.poll()
    hermes.clock.now += 8 * DAY
    now = hermes.clock.now
    keys = [
        key("a", "exhausted", now, last_error_code=429, last_error_reset_at=now + 2 * HOUR),
        key("b", "exhausted", now - DAY, last_error_code=429),  # whose rest is over
        key("c", "dead", now, last_error_code=401),
    ]
    write_credentials(hermes.home, auth={"credential_pool": {"alibaba": keys}})
    hermes.session("ours", provider="alibaba").spend(2, input_tokens=300, output_tokens=0)
    hermes.profile("work").session("theirs", provider="alibaba").spend(0.5, input_tokens=100, output_tokens=0)
    hermes.session(provider="gemini").spend(7)
    exporter.poll()

    assert [(each["provider"], each["keys"]) for each in pages.json("/")["providers"]] == [
        ("alibaba", "1 ok, 1 exhausted, 1 dead"),
        ("gemini", None),
    ]
    assert "/accounts/alibaba/local" in pages.text("/")
    report = pages.json("/accounts/alibaba/local")
    assert report["local_use"]["cost_usd"] == 2.5
    assert [each["session"] for each in report["sessions"]] == ["ours", "theirs"]
    assert [(each["state"], each["http_status"]) for each in report["pool_keys"]] == [
        ("exhausted", 429),
        ("ok", None),
        ("dead", 401),
    ]
    page = pages.text("/accounts/alibaba/local")
    assert "no adapter for it" in page and MARK not in page and "someone@" not in page


def test_a_provider_whose_key_is_not_sent_says_why_under_either_of_its_names(hermes, exporter, pages):
    write_credentials(hermes.home, env={"KIMI_API_KEY": KEY, "KIMI_BASE_URL": "https://gateway.invalid"})
    hermes.session(provider="kimi-coding").spend(3)
    exporter.poll()
    for name in ("kimi", "kimi-coding"):
        report = pages.json(f"/accounts/{name}/local")
        assert report["local_use"]["cost_usd"] == 3
        assert report["summary"].startswith("Hermes sends the key to a host that is not the vendor's")
