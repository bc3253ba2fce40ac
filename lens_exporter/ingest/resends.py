"""Notice a prompt that a person sent again. The ledger keeps no text, so an earlier one is read from Hermes again."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from lens_exporter.judge.resend import RESEND_SECONDS, is_resend, prompt_gist
from lens_exporter.ledger import Ledger
from lens_exporter.model.messages import Prompt
from lens_exporter.sources.hermes.large_cells import Row
from lens_exporter.sources.hermes.store import MessagePage
from lens_exporter.sources.hermes.transcript import BadRow, decode_message


class Resends:
    """For one page of messages. `read` fetches rows by their ids."""

    def __init__(
        self, ledger: Ledger, page: MessagePage, read: Callable[[list[int]], list[Row]], horizon: float
    ) -> None:
        self._last: dict[int, tuple[float, str]] = {}
        self._gist = cache(prompt_gist)
        since = {session: at - RESEND_SECONDS for session, at in page.first_prompts().items()}
        earlier = {message: (chain, at) for chain, message, at in ledger.turns.last_prompts(since)}
        for row in read([*earlier]) if earlier else ():
            with suppress(BadRow):
                if isinstance(prompt := decode_message(row, horizon), Prompt):
                    chain, at = earlier[prompt.id]
                    if prompt.at == at:  # after a restore the id may be another row's
                        self._last[chain] = at, prompt.text

    def take(self, chain: int, at: float, text: str) -> bool:
        """Remember a prompt. Returns True if it repeats the one before it in its chain of sessions."""
        earlier_at, earlier_text = self._last.get(chain, (0, ""))
        self._last[chain] = at, text
        gap = at - earlier_at
        return gap <= RESEND_SECONDS and is_resend(self._gist(earlier_text), self._gist(text), gap)
