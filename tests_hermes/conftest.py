import pytest

from tests.support import ROOT, missing
from tests.support.alerting import start_ruling_prometheus
from tests.support.process import Processes
from tests_hermes.bot import Bot
from tests_hermes.exporter import Serve, install
from tests_hermes.hermes import Chat, Hermes, TelegramGateway
from tests_hermes.model import Reply, ScriptedModel
from tests_hermes.namespace import is_isolated
from tests_hermes.stage import Stage
from tests_hermes.telegram import Telegram
from tests_hermes.waiting import until

HERMES = ROOT / ".venv-hermes/bin/hermes"


def new_hermes(tmp_path_factory):
    """An installation of its own, and its model."""
    if not is_isolated():
        pytest.exit("Hermes may run only where loopback is the whole network: use make test-hermes", returncode=1)
    if not HERMES.exists():
        missing("Hermes is not installed: use make test-hermes")
    model = ScriptedModel()
    return Hermes(HERMES, tmp_path_factory.mktemp("user"), model.url), model


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    hermes, model = new_hermes(tmp_path_factory)
    telegram = Telegram()
    gateway = TelegramGateway(hermes, "default", telegram)
    exporter = Serve(hermes, port=10643)
    exporter.scrape()
    with Processes(tmp_path_factory) as processes:
        yield Bot(hermes, model, telegram, gateway, exporter, start_ruling_prometheus(processes, [exporter]))
    gateway.kill()
    exporter.stop()
    telegram.shutdown()
    model.shutdown()


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    hermes, model = new_hermes(tmp_path_factory)
    for profile in ("default", "ops"):
        hermes.add_profile(profile)
    install(hermes, "plugin")
    exporter = Serve(hermes)
    yield Stage(hermes, model, exporter)
    exporter.stop()
    model.shutdown()


@pytest.fixture(scope="session")
def chat(stage):
    """One session for all scenarios, as Hermes is slow to start."""
    chat, hello = Chat(stage.hermes, "default"), Reply("Hello to you.")
    chat.say(stage.model.script("default", "Say hello", hello))
    stage.finish("default", hello)
    # The title is made in the background, and would otherwise land in the middle of a scenario.
    until(lambda: any(row["title"] for row in stage.records("default").sessions.values()), "the session's title")
    yield chat
    chat.quit()
