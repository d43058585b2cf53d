"""A job: work that is not a check, and the ways in which it can end without being done."""

from dataclasses import dataclass, field
from typing import Any

from crawler.model.errors import FeedwrightError, Unavailable

# The `due_at` of a job that goes before all others in its lane.
FIRST = 0.0
JOB_OUTCOMES = ("done", "failed", "postponed", "crashed")


@dataclass(frozen=True, slots=True)
class Job:
    """A row of `jobs`."""

    # A name in `crawler.jobs.kinds.KINDS`.
    kind: str
    # What the job is about, such as a feed's id. A kind has at most one job for each key.
    key: str
    due_at: float
    # The jobs of one kind and lane run one at a time. For a kind that makes requests, the lane is the host.
    lane: str = ""
    # JSON. It never leaves the database, so it may hold a private URL.
    payload: dict[str, Any] = field(default_factory=dict)
    # Erasing this feed, or forgetting this reader, erases the job.
    feed_id: int | None = None
    reader_id: str | None = None
    # Set if someone is waiting for the job's answer: when they will have given up.
    awaited_until: float | None = None
    # How often it has been started, this time included.
    tries: int = 0
    # Names this run of the job. A run that was overtaken, or whose job was replaced, has the wrong one.
    ticket: int | None = None


class Postponed(Unavailable):
    """The job cannot be done yet. That does not count as a try."""

    def __init__(self, why: str, *, until: float, with_lane: bool = False) -> None:
        """`with_lane` says that the lane's other jobs would meet the same, so all wait, in their order."""
        super().__init__(why)
        self.until = until
        self.with_lane = with_lane


class Failed(FeedwrightError):
    """The job was tried, and the other side failed. Its kind says whether and when it is tried again."""

    def __init__(self, why: str, *, retry_after: float = 0, rest_lane: float = 0) -> None:
        """Both are seconds that the server asked for: before this job's next try, and before any other's."""
        super().__init__(why)
        self.retry_after = retry_after
        self.rest_lane = rest_lane
