"""The Moonshot platform, which sells Kimi by the token: a balance. Failures can arrive as HTTP 200."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Credential, Method
from lens_exporter.sources.vendors.readings import CNY, USD, Balance, Reading
from lens_exporter.sources.vendors.reply import bad_reply

GLOBAL_HOST, CHINA_HOST = "api.moonshot.ai", "api.moonshot.cn"
PLAN_KEY_PREFIX = "sk-kimi-"  # of the Kimi Code Plan, which the platform does not accept


def platform_balance(call: Call) -> Reading:
    reply = call.get("/v1/users/me/balance").json()
    if reply["code"].number() != 0 or reply["status"].flag() is False:
        raise bad_reply("the vendor reported a failure")
    if (available := reply["data"]["available_balance"].number()) is None:
        return Reading()
    unit = CNY if call.credential.host == CHINA_HOST else USD
    vouchers = reply["data"]["voucher_balance"].number() or 0
    return Reading(usable=available > 0, balances=(Balance(available, unit, of_plan=vouchers),))


def is_platform_key(credential: Credential) -> bool:
    return bool(credential.secret) and not credential.secret.starts_with(PLAN_KEY_PREFIX)


# Outside China, Hermes has one provider for the platform and the plan, so those keys belong to the adapter `kimi`.
CHINA_ADAPTER = Adapter(
    vendor="kimi-coding-cn",
    title="Moonshot platform, China",
    hosts=(CHINA_HOST, GLOBAL_HOST),
    variables=("KIMI_CN_API_KEY",),
    providers=("kimi-coding-cn",),
    methods=(Method([platform_balance], 5 * MINUTE, is_platform_key, is_plan=False),),
)
