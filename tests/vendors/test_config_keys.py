import pytest

from lens_exporter.common.errors import ExporterError
from lens_exporter.config import load_config
from tests.support.vendors import KEY, MARK, write_credentials


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config.yaml").write_text(text)
        return load_config(tmp_path / "config.yaml", required=True)

    return load


def test_budgets(load):
    config = load("budgets: {All: 300, openrouter: 1.5e2, profiles: {all: 7.50}}\ndaily_budgets: {all: 20, profiles: }")
    assert config.budget_limits() == {
        ("all", "all", "month"): 300,
        ("provider", "openrouter", "month"): 150,
        ("profile", "all", "month"): 7.5,
        ("all", "all", "day"): 20,
    }


def test_a_key_file_may_be_in_the_users_home(load, private_user):
    (key,) = load("vendors: {keys: [{name: VAPI_API_KEY, file: ~/key, profile: Work}]}").vendors.keys
    assert key.named_key() == ("VAPI_API_KEY", private_user / "key", "", "work")


def test_the_host_and_the_probes_model_reach_the_requests(asked, exporter, hermes, home, stand_in):
    write_credentials(home, env={"AGENTMAIL_API_KEY": KEY, "ANTHROPIC_API_KEY": f"sk-ant-api03-{KEY}"})
    stand_in.expect("*", "anthropic/headers_probe_api_key")
    hosts = {"agentmail": "api.agentmail.eu"}
    exporter.configure(vendors={"hosts": hosts, "opt_ins": ["anthropic_key_probe"], "anthropic_probe_model": "tiny"})
    asked()
    assert set(stand_in.tunnels) == {"api.agentmail.eu:443", "api.anthropic.com:443"}
    assert [b'"model": "tiny"' in each.body for each in stand_in.received if each.method == "POST"] == [True]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("budgets: 300", "budgets must hold keys and values"),
        ("budgets: {all: $300}", "budgets.all: '$300' is not an amount"),
        ("budgets: {all: 1,500}", "budgets.500: it has no amount"),
        ("budgets: {all: 0}", "above 0"),
        ("budgets: {all: nan}", "not an amount"),
        ("budgets: {daily: {all: 5}}", "go under `daily_budgets`"),
        ("budgets: {all: 5, ALL: 6}", "repeated"),
        ("daily_budgets: {profiles: {work: -1}}", "daily_budgets.profiles.work"),
        ("vendors: {opt_in: [grok]}", "did you mean 'opt_ins'?"),
        ("vendors: {opt_ins: [anthropic]}", "they are anthropic_usage, "),
        ("vendors: {aliases: {team: 0123456789ab}}", "must be an account's id"),
        ("vendors: {aliases: {0123456789ab: ''}}", "1 to 64"),
        ("vendors: {hosts: {agentmail: mail.example}}", "must be api.agentmail.to or api.agentmail.eu"),
        ("vendors: {hosts: {openrouter: openrouter.ai}}", "have hosts to choose from"),
        ("vendors: {keys: [{name: OPENROUTER_KEY, variable: A}]}", "did you mean OPENROUTER_API_KEY?"),
        ("vendors: {keys: [{name: VAPI_API_KEY}]}", "either `file` or `variable`"),
        ("vendors: {keys: [{name: VAPI_API_KEY, variable: A, profile: }]}", "keys[1].profile"),
        ("vendors: {keys: [{name: VAPI_API_KEY, fil: /a}]}", "did you mean 'file'?"),
        (f"vendors: {{keys: [{{name: VAPI_API_KEY, variable: {KEY}}}]}}", "not the key itself"),
        (f"vendors: {{keys: [{{name: VAPI_API_KEY, file: {KEY}}}]}}", "a full path"),
        (f"vendors: {{keys: [{{name: {KEY}, file: /a}}]}}", "such as OPENROUTER_API_KEY"),
    ],
)
def test_a_mistake_is_named_and_a_pasted_key_is_not(load, text, problem):
    with pytest.raises(ExporterError) as raised:
        load(text)
    assert problem in str(raised.value)
    assert MARK not in str(raised.value)
