from tests.alerts.case import PROFILE, Case, P, limit, of

POOL = f'{P},provider="acme"'


def pool_case(alert, problem, profiles, others, summary, action=None):
    series = of("pool_problem_profiles", POOL, f'problem="{problem}"')
    labels = {**PROFILE, "provider": "acme", "problem": problem}
    limits = limit(f"pool_{problem}", 1, P)
    page = "/accounts/acme/local?about=p"
    return Case(alert, limits, {series: profiles, **others}, [{series: None}], labels, summary, page, action=action)


CASES = [
    pool_case(
        "LensPoolNoKey",
        "no_key",
        2,
        {of("pool_last_error_code", POOL): 402, of("pool_keys", POOL, 'status="exhausted"'): 1},
        "Profile p: no working key is left for acme, so its calls fail or go to a fallback. The credit has run out "
        "(HTTP 402). This affects 2 profiles.",
        "Add a key with `hermes -p p auth add acme`, or add credit and run `hermes -p p auth reset acme`.",
    ),
    pool_case(
        "LensPoolKeyDead",
        "dead_key",
        1,
        {},
        "Profile p: a key or login for acme was revoked, and Hermes will not try it again. Another is still in use.",
    ),
    pool_case(
        "LensPoolKeyResting",
        "resting_key",
        1,
        {of("pool_last_error_code", POOL): 429},
        "Profile p: a key for acme is resting, and calls still work. A quota or rate limit was reached (HTTP 429).",
    ),
]
