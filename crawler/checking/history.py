"""What a check leaves behind for the operator: counters, a log line, and a row in the feed's history."""

from collections.abc import Mapping, Sequence

from crawler.checking.attempt import Attempt
from crawler.log import log
from crawler.model import MINUTE
from crawler.store import tables
from crawler.store.dialects import Transaction
from crawler.store.histograms import FETCHES
from crawler.store.views import check_id

# What the column `checks.size` can hold.
LARGEST_SIZE = 2**31 - 1


def count_attempt(tx: Transaction, attempt: Attempt, now: float) -> None:
    """Every request counts, also one that is followed by a second try."""
    outcome = attempt.answer.outcome
    tx.counters[f"checks:{attempt.egress}:{outcome}"] += 1
    tx.counters[f"minute:{int(now // MINUTE)}:{attempt.egress}:{outcome}"] += 1
    FETCHES.observe(tx.counters, attempt.seconds)
    if not outcome.succeeded:
        log.info(
            "fetch failed",
            feed_id=attempt.feed.id,
            check_id=check_id(attempt.lease, attempt.feed.id),
            host=attempt.feed.host,
            egress=attempt.egress,
            outcome=outcome.value,
            error=attempt.answer.error,
            retry=attempt.second_try and str(attempt.second_try),
        )


def add_checks(
    tx: Transaction, attempts: Sequence[Attempt], new_entries: Mapping[int, int], now: float
) -> None:
    """Add the attempts that ended their checks to the history. `new_entries` is by feed id."""
    rows = [
        {
            "feed_id": attempt.feed.id,
            "at": now,
            "lease": attempt.lease,
            "size": min(attempt.answer.size, LARGEST_SIZE),
            "milliseconds": round(attempt.seconds * 1000),
            "created": new_entries.get(attempt.feed.id, 0),
            "status": attempt.answer.status,
            "second_try": attempt.feed.request.second_try is not None,
            "outcome": attempt.answer.outcome.value,
            "egress": attempt.egress,
            "error": attempt.answer.error,
        }
        for attempt in attempts
    ]
    tx.insert(tables.checks, rows)
    tx.counters[f"minute:{int(now // MINUTE)}"] += len(rows)
