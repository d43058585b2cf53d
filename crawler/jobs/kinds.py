"""Every kind of work that is not a check. Each entry is also a Celery task and a label in the metrics.

Functions are named in strings and imported when first run, so that none slows a process's start.
"""

from dataclasses import dataclass

from crawler.model import HOUR, MINUTE


@dataclass(frozen=True, slots=True)
class Kind:
    # How many of its lanes one process works on at once. A flood of one kind holds up no other.
    most_running: int
    # For a job that someone waits for, `answer(services, **payload)`. It returns JSON, or raises.
    answer: str | None = None
    # For any other job, `run(services, job)`. It may raise `Postponed` or `Failed`.
    run: str | None = None
    # With this, `run` takes a list of up to so many jobs.
    batch: int | None = None
    # Whether its lanes are hosts. Its jobs then run on their host's egress, and give way to its checks.
    asks_hosts: bool = True
    # Seconds to wait after each try that failed or crashed. Without `give_up`, the last is repeated.
    retry_waits: tuple[float, ...] = (5, MINUTE, 10 * MINUTE, HOUR)
    # `give_up(services, job)` ends a job that has failed again after the last of those waits.
    give_up: str | None = None

    @property
    def most_unawaited(self) -> int:
        """Where a kind has both sorts of job, most of its threads are kept for the callers who wait."""
        return self.most_running // 4 if self.answer else self.most_running

    def retry_wait(self, tries: int) -> float:
        return self.retry_waits[min(tries, len(self.retry_waits)) - 1]

    def gives_up_after(self, tries: int) -> bool:
        return self.give_up is not None and tries > len(self.retry_waits)


KINDS = {
    "validate": Kind(16, answer="crawler.publishers.validator:validate"),
    "check_proof": Kind(8, answer="crawler.publishers.proof:check_proof"),
    "find_feeds": Kind(32, answer="crawler.content.discovery:find_feeds"),
    "fetch_icon": Kind(16, answer="crawler.content.icons:fetch_icon"),
    "fetch_article": Kind(
        32,
        answer="crawler.content.articles:fetch_article",
        run="crawler.content.article_orders:deliver_article",
        retry_waits=(MINUTE, 10 * MINUTE),
        give_up="crawler.content.article_orders:give_up",
    ),
    "walk_archive": Kind(
        8,
        run="crawler.archives.walking:read_next_page",
        retry_waits=(2 * MINUTE, 10 * MINUTE, HOUR),
        give_up="crawler.archives.walking:give_up",
    ),
    "close_gap": Kind(
        8,
        run="crawler.archives.gaps:read_next_page",
        retry_waits=(MINUTE, 10 * MINUTE),
        give_up="crawler.archives.gaps:leave_open",
    ),
    "ask_hub": Kind(16, run="crawler.websub.hubs:ask_hub"),
    "review_feed": Kind(1, run="crawler.websub.review:review_due", batch=200, asks_hosts=False),
    "poll_after_push": Kind(1, run="crawler.websub.polls:poll_due", batch=200, asks_hosts=False),
    "announce_edit": Kind(1, run="crawler.entries.updates:announce_held", batch=200, asks_hosts=False),
    "pair_merged": Kind(1, run="crawler.entries.merging:pair_long_histories", asks_hosts=False),
    # Each webhook is a lane. The waits double from a second to an hour.
    "deliver_webhook": Kind(
        100,
        run="crawler.delivery.deliver:deliver_batch",
        asks_hosts=False,
        retry_waits=(*(2**doublings for doublings in range(12)), HOUR),
    ),
}


@dataclass(frozen=True, slots=True)
class Chore:
    """Work that has no row, because it looks for what there is to do. A run may be lost or repeated."""

    # Called as `function(services)`.
    function: str
    # A run past this many in one process is dropped.
    most_running: int = 1


CHORES = {
    "housekeeping": Chore("crawler.maintenance.housekeeping:keep_house"),
    "review_hubs": Chore("crawler.websub.review:review_hubs"),
    "deliver_webhooks": Chore("crawler.delivery.deliver:deliver_webhooks"),
    "take_push": Chore("crawler.websub.pushes:take_push", most_running=8),
}

MOST_RUNNING = {name: kind.most_running for name, kind in KINDS.items()}
MOST_RUNNING |= {name: chore.most_running for name, chore in CHORES.items()}
# Enough for all that may run at once, as nothing waits in a thread. Threads start only when they are needed.
JOB_THREADS = sum(MOST_RUNNING.values())
