"""Polls that a push asks for: at most one a minute for a feed, and none forgotten."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from crawler.model import MINUTE, CheckReason, Feed
from crawler.model.jobs import Job
from crawler.policy import push
from crawler.policy.check_requests import postpone, request_check
from crawler.policy.rules import Policy
from crawler.policy.schedule import UNCHECKED
from crawler.services import Services
from crawler.store import jobs
from crawler.store.feeds import Editor, FeedStore

KIND = "poll_after_push"
COOLDOWN = MINUTE
# A poll can meet a cache that is older than the push, so it is repeated until the feed has a new entry.
REPEAT_AFTER = (3 * MINUTE, 16 * MINUTE)


@dataclass(frozen=True, slots=True)
class LastPoll:
    """The payload of a feed's job: the last poll that a push asked for."""

    at: float
    # How many entries the feed had then.
    stored: int
    # Another push has come since, and waits for the cooldown to end.
    pushed_again: bool = False


def request(store: FeedStore, feed_ids: Collection[int]) -> None:
    """Make feeds due now or, if a push did so within the last minute, when that minute is over."""
    if not feed_ids:
        return
    with store.edit() as editor:
        planned = []
        for feed, last in _with_last_polls(editor, feed_ids):
            if last is None or editor.now >= last.at + COOLDOWN:
                planned.append(_poll_now(editor, feed))
            elif not last.pushed_again:
                planned.append(_job(feed, replace(last, pushed_again=True), last.at + COOLDOWN))
        jobs.add(editor.tx, planned, editor.now, replacing=True)


def poll_due(services: Services, batch: list[Job]) -> None:
    """The job: make the poll that waited for a cooldown, or repeat one that found nothing new."""
    with services.feeds.edit() as editor:
        planned, now = [], editor.now
        for feed, last in _with_last_polls(editor, [int(job.key) for job in batch]):
            # A push may have replaced the job since it was started.
            if last is None or now < last.at + COOLDOWN:
                continue
            if last.pushed_again:
                planned.append(_poll_now(editor, feed))
            elif feed.posts.stored == last.stored:
                if feed.request.requested_at is None:
                    poll_soon(feed, editor.policy, now, COOLDOWN)
                if later := [last.at + wait for wait in REPEAT_AFTER if last.at + wait > now]:
                    planned.append(_job(feed, last, later[0]))
        jobs.add(editor.tx, planned, now, replacing=True)


def poll_soon(feed: Feed, policy: Policy, now: float, spacing: float = 0) -> None:
    """Unlike a person's refresh, this keeps to the publisher's and the policy's minimum interval."""
    least_gap = max(spacing, feed.publisher.min_interval or 0, policy.fastest or 0)
    request_check(feed, CheckReason.PUSH, now)
    postpone(feed, (feed.health.checked_at or 0) + least_gap)


def _with_last_polls(editor: Editor, feed_ids: Collection[int]) -> list[tuple[Feed, LastPoll | None]]:
    """Locks the feeds, and leaves out those that are not being checked."""
    checked = {str(feed.id): feed for feed in editor.lock(feed_ids) if feed.schedule.state not in UNCHECKED}
    last_polls = {key: LastPoll(**job.payload) for key, job in jobs.find(editor.tx, KIND, checked).items()}
    return [(feed, last_polls.get(key)) for key, feed in checked.items()]


def _poll_now(editor: Editor, feed: Feed) -> Job:
    """Returns the job that repeats the poll."""
    push.count_push(feed.push, editor.now)
    if feed.request.requested_at is None:
        poll_soon(feed, editor.policy, editor.now)
    else:
        _renew_request(feed, editor.now)
    return _job(feed, LastPoll(editor.now, feed.posts.stored), editor.now + REPEAT_AFTER[0])


def _job(feed: Feed, last: LastPoll, due_at: float) -> Job:
    return Job(KIND, str(feed.id), due_at, payload=asdict(last))


def _renew_request(feed: Feed, now: float) -> None:
    """The check that was asked for may have started before this push, so it must not be the last."""
    postponed_until = feed.request.postponed_until
    request_check(feed, CheckReason.PUSH, now)
    if postponed_until:
        postpone(feed, postponed_until)
