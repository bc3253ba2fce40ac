"""Turn a session's running sums into the increases that are new.

The session's total is what is marked, not each row: Hermes moves amounts between the session row and
the usage rows, and none of that is spend.
"""

from operator import add, le
from typing import NamedTuple

from msgspec import Struct

from lens_exporter.ledger.sessions import Marks, RowMark
from lens_exporter.model.sessions import StoredUsage
from lens_exporter.model.usage import NOTHING, Amounts, Recorded, UsageRow

_LEAST = 1e-9  # below this, a difference in cost is rounding
_UNREAD = RowMark(NOTHING, 0.0, 0.0)


class Increase(Struct, gc=False):
    row: UsageRow
    used: Amounts
    recorded: Recorded


class Measurement(NamedTuple):
    increases: list[Increase]
    marks: Marks
    high: Amounts


def measure(stored: StoredUsage, earlier: Marks | None, high: Amounts, *, same_store: bool) -> Measurement:
    """In another store than the one that `earlier` came from, only what passes the all-time high is new."""
    before = earlier.rows if earlier else {}
    # The latest row first: it is the one that rose if older ones were only moved.
    rows = sorted(stored.rows, key=lambda row: row.last_seen or 0, reverse=True)
    marks = {row.key: _mark(row, before.get(row.key, _UNREAD)) for row in rows}
    whole = _mark(stored.totals, before.get(stored.totals.key, _UNREAD))
    whole.used = _above(whole.used, _sum([marks[row.key].used for row in rows if row.in_session_total]))
    marks[stored.totals.key] = whole
    total = _sum([mark.used for mark in marks.values()])

    floor = earlier.baseline if earlier and same_store else high
    is_all_new = earlier is None and high is NOTHING
    unbooked = _above(total, floor)
    increases = []
    for row in (*rows, stored.totals):
        share, earlier_mark = marks[row.key].used, before.get(row.key, _UNREAD)
        if not is_all_new:
            share = Amounts._make(map(min, unbooked, _above(share, earlier_mark.used)))
            unbooked = _above(unbooked, share)
        if any(share):
            increases.append(Increase(row, share, _recorded(row, share, earlier_mark)))
    baseline = _higher(total, floor) if same_store else total
    return Measurement(increases, Marks(baseline, marks, stored.bad_cells), _higher(total, high))


def _mark(row: UsageRow, earlier: RowMark) -> RowMark:
    """Cash is the actual cost, plus the estimate's growth since the actual last changed."""
    estimate, actual = row.used.cost, row.actual_cost
    if not actual:
        return RowMark(row.used, 0.0, 0.0)
    anchor = earlier.estimate_at_actual if actual == earlier.actual_cost else estimate
    return RowMark(row.used._replace(cost=actual + max(0, estimate - anchor)), actual, anchor)


def _recorded(row: UsageRow, share: Amounts, earlier: RowMark) -> Recorded:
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
    if floor is NOTHING:
        return amounts
    if all(map(le, amounts, floor)):
        return NOTHING
    return Amounts._make([a - b if a - b > _LEAST else 0 for a, b in zip(amounts, floor, strict=True)])
