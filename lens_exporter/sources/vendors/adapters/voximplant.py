"""Voximplant: the balance, asked with a token that we sign. Failures arrive as HTTP 200."""

from contextlib import suppress

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.figures import count, money_balance
from lens_exporter.sources.vendors.readings import Reading, Status, VendorError
from lens_exporter.sources.vendors.reply import present

_ACCOUNT_ID, _KEY_ID = "VOXIMPLANT_ACCOUNT_ID", "VOXIMPLANT_KEY_ID"


def account_info(call: Call) -> Reading:
    headers, form = {"authorization": f"Bearer {_signed_token(call)}"}, "application/x-www-form-urlencoded"
    reply = call.post("/platform_api/GetAccountInfo/", "return_live_balance=true", headers, form).json()
    if error := reply["error"]:
        if error["code"].number() in (100, 101, 102):
            raise VendorError(Status.UNAUTHORIZED, "the token was refused; a wrong clock looks the same as a bad key")
        raise VendorError(Status.UNREACHABLE, "the vendor reported a failure")
    result = reply["result"]
    active, limit = result["active"].flag(), result["credit_limit"]
    return Reading(
        usable=False if result["frozen"].flag() else active,
        balances=present(money_balance(result["live_balance"] or result["balance"], result["currency"])),
        counts=present(count("credit_limit", limit.number(), result["currency"].currency())) if limit else (),
    )


def _signed_token(call: Call) -> str:
    import jwt  # it loads `cryptography`, which nothing else here needs

    claims = {"iss": _account_id(call.credential), "iat": int(call.now) - 5, "exp": int(call.now) + 60}
    key_id = call.credential.companions[_KEY_ID].reveal()
    with suppress(jwt.PyJWTError, ValueError, TypeError, AttributeError):  # the last is for a public key
        return jwt.encode(claims, call.key.replace("\\n", "\n"), "RS256", {"kid": key_id})
    raise VendorError(Status.UNREADABLE, "VOXIMPLANT_PRIVATE_KEY is not a private RSA key in PEM form")


def _account_id(credential: Credential) -> str:
    return credential.companions[_ACCOUNT_ID].reveal() if _ACCOUNT_ID in credential.companions else ""


ADAPTER = Adapter(
    vendor="voximplant",
    title="Voximplant",
    hosts=("api.voximplant.com",),
    variables=("VOXIMPLANT_PRIVATE_KEY",),
    companions=(_ACCOUNT_ID, _KEY_ID),
    identity=_account_id,
    methods=(Method([account_info], 15 * MINUTE),),
)
