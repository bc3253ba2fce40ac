"""Novita: a balance, and what is owed."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import balance, count
from lens_exporter.sources.vendors.readings import USD, Reading
from lens_exporter.sources.vendors.reply import present

_PER_DOLLAR = 10_000
_OTHER_AMOUNTS = {"credit_limit": "creditLimit", "pending_charges": "pendingCharges", "owed": "outstandingInvoices"}


def balance_detail(call: Call) -> Reading:
    headers = call.bearer() | {"content-type": "application/json"}  # which the vendor requires even of a GET
    reply = call.get("/openapi/v1/billing/balance/detail", headers=headers).json()
    return Reading(
        balances=present(balance(reply["availableBalance"].number(_PER_DOLLAR), USD)),
        counts=present(*(count(name, reply[key].number(_PER_DOLLAR), USD) for name, key in _OTHER_AMOUNTS.items())),
    )


ADAPTER = Adapter(
    vendor="novita",
    title="Novita",
    hosts=("api.novita.ai",),
    variables=("NOVITA_API_KEY",),
    providers=("novita",),
    overrides=("NOVITA_BASE_URL",),
    methods=(Method([balance_detail], 5 * MINUTE),),
)
