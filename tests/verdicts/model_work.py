"""Model calls as Hermes writes them to both its store and its log, and short ways to read the verdicts on them."""


def succeed(session, usd=0.01, model=None, **usage):
    session.spend(usd, model=model, **usage)
    session.hermes.log_call(session, model or session.model, usage.get("provider", session.provider))


def fail(session, model=None, status=500, summary="down"):
    route = f"provider={session.provider} base_url=http://127.0.0.1/v1 model={model or session.model}"
    line = f"API call failed (attempt 1/3) error_type=APIError thread=Main:1 {route} summary=HTTP {status}: {summary}"
    session.hermes.log(line, session, "WARNING")


def add_tasks(hermes, model, clean, abandoned=0, provider="custom"):
    """Closed sessions that used no tokens and cost nothing."""
    for number in range(clean + abandoned):
        session = hermes.session(model=model, provider=provider, ended_at=hermes.clock.now, end_reason="cli_close")
        if number < clean:
            succeed(session, 0, input_tokens=0, output_tokens=0)
        else:
            fail(session)


def statuses(scrape, name="lens_model_tasks", **labels):
    return {
        model: scrape.nonzero("status", name, model=model, **labels) for model in scrape.by("model", name, **labels)
    }
