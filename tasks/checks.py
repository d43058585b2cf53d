"""The task that checks feeds. Its message names a lease, and the batch itself is in the database."""

from typing import Any

from celery import Task

from crawler.log import log
from crawler.model import Unavailable
from crawler.scheduling.fleet import queue_for
from crawler.store.leases import Batch
from tasks.app import app
from tasks.worker import leave_to_another_worker, this_worker

# How long a task waits to report on its batch. Slow hosts go on after it has returned.
REPORT_WITHIN = 2.0


@app.task(name="feedwright.check_feeds", bind=True)
def check_feeds(self: "Task[Any, Any]", /, lease: int, feeds: int, **from_newer_versions: Any) -> Any:
    """Hand a batch to this process's checker, and report how it has gone so far."""
    worker = this_worker()
    if not worker.takes_work:
        leave_to_another_worker(self)
        return "no worker could take it: the batch will be claimed again"
    try:
        running = worker.checker.accept(lease, feeds)
    except Unavailable as error:
        log.warning("cannot start a batch", error=str(error))
        return "the database is unavailable: the batch will be claimed again"
    if running is None:
        return "nothing to do: the lease has ended, or another worker has it"
    finished = running.done.wait(REPORT_WITHIN)
    outcomes = dict(running.outcomes)
    if unchecked := feeds - sum(outcomes.values()):
        outcomes["handed_back" if finished else "under_way"] = unchecked
    return outcomes


def send_batch(batch: Batch) -> None:
    check_feeds.apply_async(  # type: ignore[call-arg]  # The stubs lack `kwargsrepr`.
        kwargs={"lease": batch.lease, "feeds": len(batch.feed_ids)},
        # The id of each of its checks starts with this, which leads from a feed's page to Flower's.
        task_id=f"{batch.lease:x}",
        kwargsrepr=repr({"lease": f"{batch.lease:x}", "feeds": len(batch.feed_ids)}),
        queue=queue_for(batch.egress, browser=batch.browser),
    )
