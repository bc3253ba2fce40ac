"""Tell which logged calls are in the store, which keeps only running sums."""

from collections.abc import Sequence

from lens_exporter.model.unstored import LOG_LAG_SECONDS, LoggedCall, Tokens


def left_unstored(calls: Sequence[LoggedCall], gain: Tokens, stored_at: float, *, may_be_history: bool) -> list[Tokens]:
    """For each call, oldest first, its tokens that the store's gain does not cover.

    `stored_at` is the time of the last stored call. A gain that `may_be_history`, of calls from before the log
    begins, covers later calls only if it fits them exactly.
    """
    left = [Tokens(call.prompt, call.output) for call in calls]
    every = range(len(calls))
    for place in (
        _exact_run(calls, [place for place in every if not calls[place].is_review], gain, stored_at)
        or _exact_run(calls, every, gain, stored_at)
        or _likeliest_first(calls, stored_at, may_be_history)
    ):
        prompt, output = min(left[place].prompt, gain.prompt), min(left[place].output, gain.output)
        left[place] = Tokens(left[place].prompt - prompt, left[place].output - output)
        gain = Tokens(gain.prompt - prompt, gain.output - output)
    return left


def _exact_run(calls: Sequence[LoggedCall], places: Sequence[int], gain: Tokens, stored_at: float) -> Sequence[int]:
    """Those of the places whose calls, in a row, add up to the gain. The run must reach the last stored call."""
    least_end = sum(calls[place].at <= stored_at for place in places)
    starts, prompt, output = {(0, 0): 0}, 0, 0
    for end, place in enumerate(places, 1):
        prompt, output = prompt + calls[place].prompt, output + calls[place].output
        start = starts.get((prompt - gain.prompt, output - gain.output))
        if start is not None and end >= least_end:
            return places[start:end]
        starts[prompt, output] = end
    return ()


def _likeliest_first(calls: Sequence[LoggedCall], stored_at: float, may_be_history: bool) -> list[int]:
    earlier = sum(call.at <= stored_at + LOG_LAG_SECONDS for call in calls)
    places = [*reversed(range(earlier))]
    if not may_be_history:
        places += range(earlier, len(calls))
    return sorted(places, key=lambda place: calls[place].is_review)
