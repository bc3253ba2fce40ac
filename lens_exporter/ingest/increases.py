"""Work out how much a session has used since its baseline, from the running sums that Hermes keeps.

The session's total is compared, not each row: Hermes moves amounts between the session's row and its usage rows, and
none of that is spend.
"""

from collections.abc import Iterable, Mapping
from operator import add, le
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lens_exporter.ledger.sessions import Baseline, RowBaseline
from lens_exporter.model.sessions import StoredUsage
from lens_exporter.model.usage import NOTHING, Amounts, Recorded, UsageRow

_LEAST = 1e-9  # below this, a difference in cost is rounding
_NEVER_READ = RowBaseline(NOTHING, 0.0, 0.0)


class Increase(Struct, gc=False):
    """One with a negative cost takes back an impossible cost."""

    row: UsageRow
    used: Amounts
    recorded: Recorded


class Measurement(NamedTuple):
    increases: list[Increase]
    baseline: Baseline
    high: Amounts  # the session's all-time high, in any store


def measure(stored: StoredUsage, earlier: Baseline | None, high: Amounts, *, same_store: bool) -> Measurement:
    """If `earlier` came from another store, only what passes the all-time high is new."""
    rows_before = earlier.rows if earlier else {}
    # The latest row first: it is the one that rose if older ones were only moved.
    rows = sorted(stored.rows, key=lambda row: row.last_seen or 0, reverse=True)
    rows_now = {row.key: _baseline_of(row, rows_before.get(row.key, _NEVER_READ)) for row in rows}
    # The session's own row counts only for what its usage rows do not explain.
    residual = _baseline_of(stored.totals, rows_before.get(stored.totals.key, _NEVER_READ))
    residual.used = _above(residual.used, _sum([rows_now[row.key].used for row in rows if row.in_session_total]))
    rows_now[stored.totals.key] = residual
    total = _sum([each.used for each in rows_now.values()])

    floor = earlier.total if earlier and same_store else high
    is_all_new = earlier is None and high is NOTHING
    all_rows = (*rows, stored.totals)
    # A cost that was never believed must not hide the true one that replaces it, nor what is spent after that.
    corrections = _corrections(all_rows, rows_before, rows_now)
    increases = [Increase(row, Amounts(cost=-cost), Recorded.IMPOSSIBLE) for row, cost in corrections]
    for row, cost in corrections:
        before = rows_before[row.key]
        rows_before = {**rows_before, row.key: replace(before, used=_cheaper(before.used, cost))}
        rows_now[row.key].impossible_cost = 0
        floor, high = _cheaper(floor, cost), _cheaper(high, cost)

    unbooked = _above(total, floor)
    for row in all_rows:
        share, row_before = rows_now[row.key].used, rows_before.get(row.key, _NEVER_READ)
        if not is_all_new:
            share = Amounts._make(map(min, unbooked, _above(share, row_before.used)))
            unbooked = _above(unbooked, share)
        if any(share):
            recorded = _recorded(row, share, row_before)
            is_corrected = any(row is corrected for corrected, _ in corrections)
            covers_earlier_calls = is_corrected or recorded is Recorded.ACTUAL or not any(share.lanes())
            priced = row.used._replace(cost=share.cost) if covers_earlier_calls else share
            if priced.has_impossible_cost():
                recorded = Recorded.IMPOSSIBLE
                rows_now[row.key].impossible_cost += share.cost
            increases.append(Increase(row, share, recorded))
    baseline = Baseline(_higher(total, floor) if same_store else total, rows_now, stored.bad_cells)
    return Measurement(increases, baseline, _higher(total, high))


def _baseline_of(row: UsageRow, earlier: RowBaseline) -> RowBaseline:
    """Cash is the actual cost, plus the estimate's growth since the actual last changed."""
    estimate, actual = row.used.cost, row.actual_cost
    if not actual:
        return RowBaseline(row.used, 0.0, 0.0, earlier.impossible_cost)
    estimate_at_actual = earlier.estimate_at_actual if actual == earlier.actual_cost else estimate
    cash = actual + max(0, estimate - estimate_at_actual)
    return RowBaseline(row.used._replace(cost=cash), actual, estimate_at_actual, earlier.impossible_cost)


def _corrections(
    rows: Iterable[UsageRow], rows_before: Mapping[int, RowBaseline], rows_now: Mapping[int, RowBaseline]
) -> list[tuple[UsageRow, float]]:
    """The rows whose impossible cost Hermes has lowered, each with that cost. One that lost tokens was only moved."""
    found = []
    for row in rows:
        before, now = rows_before.get(row.key, _NEVER_READ), rows_now[row.key].used
        if now.cost >= before.used.cost - _LEAST or sum(now.lanes()) < sum(before.used.lanes()):
            continue
        if before.impossible_cost:
            found.append((row, min(before.impossible_cost, before.used.cost)))
        elif before.used.has_impossible_cost():  # a baseline from format 1 has no such note
            found.append((row, before.used.cost))
    return found


def _cheaper(amounts: Amounts, cost: float) -> Amounts:
    return amounts._replace(cost=max(0, amounts.cost - cost))


def _recorded(row: UsageRow, share: Amounts, earlier: RowBaseline) -> Recorded:
    # The status describes the row's latest call alone, so a cost overrules it.
    if not share.cost:
        return row.status
    return Recorded.ACTUAL if row.actual_cost and row.actual_cost != earlier.actual_cost else Recorded.ESTIMATED


def _sum(amounts: list[Amounts]) -> Amounts:
    total = NOTHING
    for each in amounts:
        if each is not NOTHING:
            total = each if total is NOTHING else Amounts._make(map(add, total, each))
    return total


def _higher(amounts: Amounts, others: Amounts) -> Amounts:
    return amounts if others is NOTHING else Amounts._make(map(max, amounts, others))


def _above(amounts: Amounts, floor: Amounts) -> Amounts:
    """By how much each amount exceeds its floor, or 0."""
    if floor is NOTHING:
        return amounts
    if all(map(le, amounts, floor)):
        return NOTHING
    return Amounts._make([a - b if a - b > _LEAST else 0 for a, b in zip(amounts, floor, strict=True)])
