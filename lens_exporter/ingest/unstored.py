"""Check the store against the log. A logged call is noted until the store is found to have it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf

from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.judge.stored_calls import left_unstored
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.logs import PlacedEvent
from lens_exporter.ledger.sessions import Holder
from lens_exporter.ledger.unstored import StoredChain
from lens_exporter.model.logs import LogKind
from lens_exporter.model.profiles import HomeNameOf
from lens_exporter.model.tallies import Source
from lens_exporter.model.unstored import LOG_LAG_SECONDS, WRITE_SECONDS, Tokens

_CHAINS_IN_A_BATCH = 500
_NEAR_FAILURE_SECONDS = 5 * MINUTE


class LoggedCallBatch:
    """Notes the calls of one chunk of log, and follows which of them belong to a background review."""

    def __init__(self, ledger: Ledger, owner: str, now: float, holders: Iterable[Sequence[Holder]]) -> None:
        self._unstored = ledger.unstored
        self._watched_after = now - HOUR if (owner, Source.LOG) in ledger.profiles.imported() else inf
        self._were_in_review = ledger.unstored.chains_in_review({each.chain for some in holders for each in some})
        self._calls: dict[int, list[PlacedEvent]] = defaultdict(list)  # by chain
        self.in_review = {*self._were_in_review}

    def note_turn(self, chain: int, kind: LogKind) -> None:
        if kind is LogKind.REVIEW_START:
            self.in_review.add(chain)
        elif kind is LogKind.TURN_START:
            self.in_review.discard(chain)

    def add(self, call: PlacedEvent) -> None:
        if call.event.prompt_tokens > 0:
            self._calls[call.holder.chain].append(call)

    def write(self) -> None:
        unstored, in_store = self._unstored, self._wholly_stored()
        unstored.note_compared(in_store)
        doubtful = [call for chain, calls in self._calls.items() if chain not in in_store for call in calls]
        unstored.add(doubtful, self._watched_after)
        unstored.save_reviews(self.in_review - self._were_in_review, self._were_in_review - self.in_review)

    def _wholly_stored(self) -> dict[int, Tokens]:
        """The chains whose store has gained just these calls, as nearly all have. With the store's tokens."""
        chains = self._calls.keys() - {0}
        stores = self._unstored.stored(chains - self._unstored.chains_with_calls(chains)).items()
        return {chain: each.tokens for chain, each in stores if each.gain == _tokens(self._calls[chain])}


def _tokens(calls: Sequence[PlacedEvent]) -> Tokens:
    prompt = output = 0
    for call in calls:
        prompt, output = prompt + call.event.prompt_tokens, output + max(call.event.output_tokens, 0)
    return Tokens(prompt, output)


def compare_with_store(
    ledger: Ledger, profile: str, logs_read_at: float, home_name_of: HomeNameOf, *, is_store_current: bool
) -> Iterator[None]:
    """Call it when the logs and the stores have been read to their ends. It can be dropped at any yield."""
    unstored = ledger.unstored
    chains = unstored.due_chains(profile)
    # A store that cannot be read may still have every call, unless Hermes says that it cannot write there.
    if not chains or not (is_store_current or unstored.failures(profile, logs_read_at - HOUR)):
        return
    if 0 in chains:
        _judge_sessionless(ledger, profile, logs_read_at, home_name_of)
        chains = [chain for chain in unstored.due_chains(profile) if chain]
    for start in range(0, len(chains), _CHAINS_IN_A_BATCH):
        stores = unstored.stored(chains[start : start + _CHAINS_IN_A_BATCH])
        ready = [chain for chain, each in stores.items() if each.last_call_at <= logs_read_at - LOG_LAG_SECONDS]
        if ready:
            with ledger.batch():
                for chain in ready:
                    _compare(ledger, chain, stores[chain], logs_read_at)
            if start + _CHAINS_IN_A_BATCH < len(chains):
                yield


def _compare(ledger: Ledger, chain: int, stored: StoredChain, now: float) -> None:
    if not stored.is_held:  # it was deleted, perhaps before its last calls were read
        ledger.unstored.drop_unchecked(chain)
        return
    calls, gain = ledger.unstored.calls(chain), stored.gain
    # A stored call can seem later than the store's last one: if it is a review's, or the log's zone is wrong.
    has_reliable_times = not stored.has_reviews and all(call.at <= now + MINUTE for call in calls)
    left = left_unstored(calls, gain, stored.last_call_at, may_be_history=has_reliable_times and not stored.compared)
    changed = {call.id: rest for call, rest in zip(calls, left, strict=True) if rest != (call.prompt, call.output)}
    ledger.unstored.save_comparison(chain, stored.tokens, changed)


def _judge_sessionless(ledger: Ledger, profile: str, now: float, home_name_of: HomeNameOf) -> None:
    """Such a session was pruned, unless we watched it fail to appear or Hermes reported a failure at the time."""
    unstored = ledger.unstored
    calls = unstored.due_without_session(profile)
    ids = {call.hermes_id for call in calls}
    found = {
        each: holders[0]
        for each, holders in ledger.sessions.holders_in_home(ids, profile, home_name_of).items()
        if holders
    }
    overdue = [call for call in calls if call.hermes_id not in found and call.at <= now - WRITE_SECONDS]
    if not found and not overdue:
        return
    start = min(call.at for call in calls) - _NEAR_FAILURE_SECONDS
    failures, last_stored_at = [at for at, _ in unstored.failures(profile, start)], unstored.last_stored_at(profile)
    lost = set()
    for call in overdue:
        if call.hermes_id:
            is_lost = call.was_watched or _is_near(failures, call.at)
        else:  # a line that names no session may be of any stored call
            is_lost = call.at > last_stored_at and _is_near(failures, call.at)
        if is_lost:
            lost.add(call.id)
    with ledger.batch():
        for hermes_id, holder in found.items():
            unstored.give_session(profile, hermes_id, holder)
        unstored.confirm(lost)
        unstored.drop(call.id for call in overdue if call.id not in lost)


def _is_near(failures: Sequence[float], at: float) -> bool:
    return bisect_left(failures, at - _NEAR_FAILURE_SECONDS) < bisect_left(failures, at + _NEAR_FAILURE_SECONDS)
