"""Histograms of durations, kept in the database's counters so that they cover the whole cluster."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from crawler.model import DAY, HOUR, MINUTE
from crawler.store import progress
from crawler.store.dialects import Transaction

NO_BOUND = float("inf")


class Series(NamedTuple):
    # For each bound, how many durations were no longer than it.
    counts: list[int]
    sum_seconds: float


@dataclass(frozen=True, slots=True)
class Histogram:
    """Its counters are NAME_seconds:LABELS:BOUND and NAME_milliseconds:LABELS. A label has no colon."""

    name: str
    bounds: tuple[float, ...]

    def observe(self, counters: Counter[str], seconds: float, *labels: str) -> None:
        series = "".join(f":{label}" for label in labels)
        counters[f"{self.name}_seconds{series}:{self.bounds[bisect_left(self.bounds, seconds)]}"] += 1
        counters[f"{self.name}_milliseconds{series}"] += round(seconds * 1000)

    def read(self, tx: Transaction, *expected: tuple[str, ...]) -> dict[tuple[str, ...], Series]:
        """Each series by its labels. The `expected` ones are there even if they are empty."""
        buckets = progress.totals(tx, f"{self.name}_seconds")
        milliseconds = progress.totals(tx, f"{self.name}_milliseconds")
        found = {}
        for labels in sorted({*expected, *(tuple(name.split(":")[:-1]) for name in buckets)}):
            counts = accumulate(buckets.get(":".join((*labels, str(bound))), 0) for bound in self.bounds)
            total = (
                milliseconds.get(":".join(labels), 0) if labels else tx.counter(f"{self.name}_milliseconds")
            )
            found[labels] = Series(list(counts), total / 1000)
        return found


FETCHES = Histogram("fetch", (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, NO_BOUND))
# From a post's date to its event. The label is `poll` or `push`.
DELAYS = Histogram(
    "entry_delay",
    (10, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, DAY, NO_BOUND),
)
# Until an answer begins. The labels are the method and the route.
REQUESTS = Histogram("http_request", (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, NO_BOUND))
