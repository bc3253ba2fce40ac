"""Nous Portal: credits, which are US dollars, the plan's month, and a member's own cap."""

from lens_exporter.common.clock import MINUTE
from lens_exporter.sources.vendors.adapter import Adapter, Call, Method
from lens_exporter.sources.vendors.figures import at_least_full, quota
from lens_exporter.sources.vendors.periods import month_before
from lens_exporter.sources.vendors.readings import USD, Balance, Quota, Reading
from lens_exporter.sources.vendors.reply import Json, bad_reply, present, share, used_share


def account(call: Call) -> Reading:
    reply = call.get("/api/oauth/account").json()
    if reply["error"].text():
        raise bad_reply("the vendor reported a failure")
    plan, access = reply["subscription"], reply["paid_service_access"]
    monthly, resets_at = plan["monthly_credits"].number(), plan["current_period_end"].iso_time()
    left = (plan["credits_remaining"] or access["subscription_credits_remaining"]).number()
    month = quota("month", used_share(left, monthly), month_before(resets_at), resets_at, limit=monthly, unit=USD)
    total, bought = access["total_usable_credits"].number(), access["purchased_credits_remaining"].number()
    granted = (left if plan else 0) if total is None or bought is None else round(total - bought, 9)
    is_capped = access["member_spend_cap_exceeded"].flag()
    return Reading(
        owner=call.owner(reply["organisation"]["id"].text()),
        plan=plan["plan"].label(),
        usable=False if is_capped else (access["allowed"] or access["paid_access"]).flag(),
        quotas=present(month, _member_cap(access)),
        balances=() if total is None else (Balance(total, USD, of_plan=granted),),
    )


def _member_cap(access: Json) -> Quota | None:
    """A member is refused at this cap while the organisation still has credit. The reply gives it no period."""
    cap = access["member_spend_cap_usd"].number()
    used = share(access["member_spend_usd"].number(), cap)
    if used is None:
        used = used_share(access["member_spend_cap_remaining_usd"].number(), cap)
    if access["member_spend_cap_exceeded"].flag():
        used = at_least_full(used)
    return quota("member_cap", used, limit=cap, unit="" if cap is None else USD, of_key=True)


ADAPTER = Adapter(
    vendor="nous",
    title="Nous Portal",
    hosts=("portal.nousresearch.com",),
    unasked_hosts=("api.nousresearch.com",),
    providers=("nous",),
    overrides=("HERMES_PORTAL_BASE_URL", "NOUS_PORTAL_BASE_URL"),
    follows_model_url=False,  # that is the address for inference
    methods=(Method([account], 5 * MINUTE, lambda credential: credential.is_login),),
)
