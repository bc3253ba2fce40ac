"""Model calls as Hermes logs and stores them."""

from types import SimpleNamespace

NO_ROW = SimpleNamespace(id="never-stored")


def logged(hermes, session, prompt=10_000, output=200, model="large"):
    sizes = f"in={prompt} out={output} total={prompt + output} latency=2.0s"
    hermes.log(f"API call #1: model={model} provider=openrouter {sizes}", session)


def stored(session, prompt=10_000, output=200, **options):
    session.spend(0.01, input_tokens=prompt, output_tokens=output, **options)


def logged_and_stored(session, prompt=10_000, output=200):
    logged(session.hermes, session, prompt, output)
    stored(session, prompt, output)


def begin_turn(session, text="Hello"):
    route = "model=large provider=openrouter platform=cli"
    session.hermes.log(f"conversation turn: session={session.id} {route} history=2 msg='{text}'", session)


def begin_review(session):
    begin_turn(session, "Review the conversation above and update the skill library.")


def write_fails(hermes, session=None, error="database is locked"):
    hermes.log(f"Session DB append_message failed: {error}", session, "WARNING")
