"""Monid: the wallet and this month's runs, over HTTP or through its own program, which give the same JSON."""

import re
from collections import defaultdict

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method, OptIn
from lens_exporter.sources.vendors.figures import count, money_balance
from lens_exporter.sources.vendors.periods import utc_month
from lens_exporter.sources.vendors.program import output_of
from lens_exporter.sources.vendors.readings import USD, Reading, Spend, Status, VendorError
from lens_exporter.sources.vendors.reply import Json, bad_reply, present

MOST_PAGES = 10
_CURSOR = re.compile(r"\w[\w+/=.:~-]{0,1023}", re.ASCII)  # it may become a program's argument


def wallet(call: Call) -> Reading:
    reply = _ask(call, "/v1/wallet/balance", {}, ["balance"])
    left, held = reply["balance"], reply["held"]
    return Reading(
        balances=present(money_balance(left["value"], left["currency"])),
        counts=present(count("held", held["value"].number(), held["currency"].currency())) if held["value"] else (),
    )


def runs(call: Call) -> Reading:
    month, cursor, whole = utc_month(call.now), "", False
    seen: set[str] = set()
    totals: dict[str, float] = defaultdict(float)
    for _ in range(MOST_PAGES):
        query: dict[str, object] = {"limit": 100, "cursor": cursor} if cursor else {"limit": 100}
        page = _ask(call, "/v1/runs", query, ["runs", "list", "-l", "100", *(["--cursor", cursor] if cursor else [])])
        times = present(*(run["createdAt"].iso_time() for run in page["items"]))
        if not page["items"] or len(times) != len(list(page["items"])):
            raise bad_reply("the reply has no dated list of runs")
        for run, created_at in zip(page["items"], times, strict=True):
            cost = run["cost"]["value"].number()  # `price` is only the tariff
            if cost is not None and created_at >= month.start and run["runId"].text() not in seen:
                totals[run["cost"]["currency"].currency()] += cost
            seen.update(filter(None, [run["runId"].text()]))
        newest_first = len(set(times)) > 1 and list(times) == sorted(times, reverse=True)
        whole = not page["cursor"].text() or (newest_first and times[-1] < month.start)
        if whole or page["cursor"].text() == cursor or not _CURSOR.fullmatch(cursor := page["cursor"].text()):
            break
    amounts = (totals or {USD: 0}).items()
    return Reading(spend=tuple(Spend("month", total, unit, *month, lower_bound=not whole) for unit, total in amounts))


def _ask(call: Call, path: str, query: dict[str, object], arguments: list[str]) -> Json:
    if call.credential.program:
        reply = Json.parse(output_of([call.credential.program, *arguments, "--json"], call.deadline))
    else:
        reply = call.get(path, query).json()
    if error := reply["error"]:
        refused = error["code"].text() == "AUTH_FAILED"
        raise VendorError(Status.UNAUTHORIZED if refused else Status.BAD_REPLY, "the vendor reported a failure")
    return reply


ADAPTER = Adapter(
    vendor="monid",
    title="Monid",
    hosts=("api.monid.ai",),
    variables=("MONID_API_KEY",),
    overrides=("MONID_API_BASE_URL",),
    program="monid",
    methods=(
        Method([wallet, runs], 30 * MINUTE, title="API key"),
        Method(
            [wallet, runs],
            30 * MINUTE,
            lambda credential: bool(credential.program),
            OptIn(
                "monid_cli",
                "Runs the `monid` program, with its own stored key, where no profile has `MONID_API_KEY`. "
                "The program rewrites its own config file on every run, and checks for updates daily.",
            ),
            title="`monid` on `PATH`",
        ),
    ),
)
