from zoneinfo import ZoneInfo

import pytest

from lens_exporter.common.durations import parse_duration
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import load_config
from tests.support import DAY

FULL = """\
# Coûts
timezone: Europe/Berlin
log_timezone: Asia/Tokyo
retention: 1w2d
prices:
  - profile: ops
    provider: custom
    model: "qwen3:*"
    input: 0.2
    output: 3
    cache_read: 2e-2
    cache_write: 0
subscriptions:
  - provider: anthropic
label_limits: {model: 1, provider: 2, source: 3, task: 4, project: 5, tool: 6, group: 7, skill: 8, cron_job: 9}
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, required=True)

    return load


def test_the_basic_keys(load):
    price = {"input": 0.2, "output": 3, "cache_read": 0.02, "cache_write": 0}
    config = load(FULL)
    assert config.model_dump(include=config.model_fields_set) == {
        "timezone": ZoneInfo("Europe/Berlin"),
        "log_timezone": ZoneInfo("Asia/Tokyo"),
        "retention": 9 * DAY,
        "prices": [{"profile": "ops", "provider": "custom", "model": "qwen3:*", **price}],
        "subscriptions": [{"profile": "*", "provider": "anthropic", "model": "*"}],
        "label_limits": dict(model=1, provider=2, source=3, task=4, project=5, tool=6, group=7, skill=8, cron_job=9),  # noqa: C408
    }


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.encode("utf-16"),
        f"\ufeff{FULL}".encode("utf-16-be"),
        FULL.replace("\n", "\r\n"),
        FULL.replace("\n", "  \n\n"),
        FULL.rstrip(),
        f"---\n{FULL}...\n",
        FULL.replace("0.2", "'0.2'"),
        FULL.replace("Europe/Berlin", "europe/BERLIN"),
    ],
    ids=["BOM", "UTF-16", "UTF-16BE", "CRLF", "spaces", "no last newline", "markers", "quoted number", "zone's case"],
)
def test_however_it_was_saved(load, saved):
    assert load(saved) == load(FULL)


@pytest.mark.parametrize("content", ["", "# nothing\n", "---\n", "prices:\n#  - model: x\nlabel_limits:\ntimezone: ~"])
def test_nothing_set_gives_the_defaults(load, content, tmp_path):
    assert load(content) == load_config(tmp_path / "absent.yaml", required=False)
    assert (load(content).retention, load(content).prices, load(content).timezone) == (90 * DAY, [], None)


@pytest.mark.parametrize("name", ["3.10", "007", "no", "2026-01-01", "1:30", "1e3", "qwen3:32b"])
def test_a_name_stays_as_it_was_typed(load, name):
    assert load(f"subscriptions:\n- model: {name}").subscriptions[0].model == name


def test_a_no_break_space_or_curly_quote_counts_only_in_quotes(load):
    patterns = "[a\xa0b, 'c\xa0d', '\u201ce\u201d', \u201c]"
    (rule,) = load(f"rules:\n  r:\n    preset: {{forbid_text: {patterns}}}").rules
    assert rule.expectations[0].params.patterns == ("a b", "c\xa0d", "\u201ce\u201d", "\u201c")


def test_the_presets_case_and_a_decimal_point_are_read_as_meant(load):
    config = load(
        "preset: Lean\nbudgets: {all: 1.50}\nthresholds: {turn_cost_usd: 0.125, session_hourly_tokens: 1.500M}"
    )
    assert (config.preset, [*config.budget_limits().values()]) == ("lean", [1.5])
    assert (config.thresholds.turn_cost_usd, config.thresholds.session_hourly_tokens) == (0.125, 1_500_000)


def test_a_leading_zero_is_not_octal(load):
    assert load("label_limits: {tool: 010}").label_limits.tool == 10


def test_cache_prices_default_to_the_input_price_and_anchors_work(load):
    config = load("prices:\n- &a {model: a, input: 2, output: 5}\n- {<<: *a, model: b, cache_read: 0}")
    assert [price.rates() for price in config.prices] == [(2, 2, 2, 5), (2, 0, 2, 5)]


def price(**keys):
    return "prices:\n-\n" + "".join(f"  {k}: {v}\n" for k, v in {"model": "a", "input": 1, "output": 1, **keys}.items())


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("colour: red", "unknown key 'colour'"),
        ("pages: {colour: red}", "unknown key 'pages.colour' (the keys there are content, hosts)"),
        ("label_limits: {tools: 5}", "unknown key 'label_limits.tools' (did you mean 'tool'?)"),
        (price(cache_reads=1), "unknown key 'prices[1].cache_reads' (did you mean 'cache_read'?)"),
        ("subscriptions: [{model: a, input: 1}]", "unknown key 'subscriptions[1].input'"),
        ("retention: 9d\nretention: 8d", "line 2: the key 'retention' is repeated"),
        ("timezone: Berlin", "timezone: 'Berlin' is not a time zone"),
        ("timezone: Europe", "timezone: 'Europe' is not a time zone"),
        ("log_timezone: +02:00", "log_timezone: '+02:00' is not a time zone"),
        ("retention: 90", "retention: '90' is not a duration"),
        ("retention: 1d", "retention: it must be at least 2d"),
        ("prices: [{model: a, input: 1}]", "prices[1].output: Field required"),
        ("prices: [{input: 1, output: 1}]", "prices[1]: name a model, a provider or a profile"),
        ("prices: {model: a}", "prices must be a list"),
        ("subscriptions: [anthropic]", "subscriptions[1] must hold keys and values"),
        ("subscriptions: [{provider: a, model: }]", "subscriptions[1].model: it has no value"),
        (price(input=-1), "prices[1].input: Input should be greater than or equal to 0"),
        (price(input="nan"), "prices[1].input: Input should be a finite number"),
        (price(input="0,5"), "not '0,5'"),
        (price(input="$3"), "not '$3'"),
        (price(input="yes"), "not 'yes'"),
        (price(input="1:30"), "not '1:30'"),
        (price(model="*opus"), "put a pattern that starts with * in quotes"),
        ("label_limits: {tool: 0}", "label_limits.tool: Input should be greater than or equal to 1"),
        ("label_limits: {tool: 1.5}", "not '1.5'"),
        ("label_limits:\n\ttool: 5", "write spaces in place of tabs"),
        ("timezone:\N{NO-BREAK SPACE}UTC\nretention: 9d", "it has no-break spaces"),
        (price(model="\u201cqwen3:*\u201d"), "line 3: it has curly quotes"),
        ("```yaml\npreset: lean\n```", "leave out the backticks"),
        ("preset: small", "preset: Input should be 'full' or 'lean', not 'small'"),
        ("budgets: {all: 1.500}", "budgets.all: '1.500' is ambiguous; write 1500"),
        ("thresholds: {hourly_unpriced_tokens: 100.000}", "is ambiguous; write 100000"),
        (
            "thresholds:\nrepeated_calls: 9",
            "(it belongs under thresholds or under thresholds.profiles.NAME or under brake)",
        ),
        ("pages:\n  preset: lean", "unknown key 'pages.preset' (it belongs at the top, with no indent)"),
        (" preset: lean\nretention: 9d", "its indent does not match"),
        ("budgets:\n    all: 3\n  openrouter: 2", "its indent does not match"),
        ("timezone=UTC", "the file must hold keys and values"),
        ("timezone: UTC\n---\nretention: 9d", "line 2"),
        ("timezone: !!python/name:os.getcwd", "line 1"),
        ("retention: !!timestamp soon", "line 1"),
        ("# Coûts".encode("cp1252"), "not plain text in UTF-8"),
        pytest.param("[" * 600, "nested too deeply", id="deep"),
        pytest.param("#" * (2**20 + 1), "larger than 1 MiB", id="large"),
    ],
)
def test_a_mistake_is_named(load, content, problem):
    with pytest.raises(ExporterError) as raised:
        load(content)
    assert problem in str(raised.value)
    assert "config.yaml" in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("250ms", 0.25), ("90s", 90), ("1h30m", 5_400), ("1m5ms", 60.005), ("1y1w", 372 * DAY)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["", "5", "1.5h", "30m1h", "5 s", "-5s", "5S", "5s\n"])
def test_what_prometheus_takes_for_no_duration(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)
