"""How each kind of job is doing, for `status --json` and the metrics."""

from crawler.jobs.kinds import KINDS
from crawler.model.jobs import JOB_OUTCOMES
from crawler.store import jobs, progress
from crawler.store.dialects import Transaction

MOST_COUNTED = 100_000


def by_kind(tx: Transaction, now: float) -> dict[str, dict[str, float]]:
    """The jobs that are `due`, their `lag_seconds`, and how many have ever come to each outcome."""
    totals = progress.totals(tx, "jobs")
    lags = jobs.lags(tx, now)
    return {
        kind: {
            "due": jobs.count_due(tx, kind, now, MOST_COUNTED) if kind in lags else 0,
            "lag_seconds": lags.get(kind, 0),
            **{outcome: totals.get(f"{kind}:{outcome}", 0) for outcome in JOB_OUTCOMES},
        }
        for kind in KINDS
    }
