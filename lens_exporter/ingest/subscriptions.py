"""Mark the use that a Claude subscription paid for, by the credentials that its profile had at the time."""

from functools import cached_property

from lens_exporter.common.errors import SourceError
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import Profile
from lens_exporter.model.usage import Amounts, PaidBy, Pricer, Recorded, Route
from lens_exporter.sources.vendors.subscriptions import with_subscription_token


class SubscriptionMarker:
    """For one ledger batch. The mark is booked with the use, so later credentials cannot change the past."""

    def __init__(self, ledger: Ledger, pricer: Pricer, profile: Profile) -> None:
        self._ledger, self._pricer, self._profile = ledger, pricer, profile

    def marked(self, route: Route, recorded: Recorded, at: float) -> Route:
        """Raises SourceError rather than guess, as a counter cannot take back what it was given."""
        with_token = with_subscription_token(route)
        if with_token == route:
            return route
        if self._payers:
            payer = next((payer for since, payer in reversed(self._payers) if since <= at), self._payers[0][1])
            return with_token if payer is PaidBy.SUBSCRIPTION else route
        billings = {
            self._pricer.charge(self._profile, each, recorded, Amounts(cost=1), at).billing
            for each in (route, with_token)
        }
        if len(billings) > 1:
            raise SourceError(
                f"the store of {self._profile.name} waits until the credentials can be read, as they tell whether its "
                "Anthropic use is cash or a subscription's. Or say which in the config, under "
                "vendors.anthropic_cash_profiles or subscriptions."
            )
        return route

    @cached_property
    def _payers(self) -> list[tuple[float, PaidBy]]:
        return self._ledger.vendors.payers(self._profile.name)
