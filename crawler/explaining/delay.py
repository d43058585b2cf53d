"""When a post was published and found, and what its feed's checks did in between."""

from collections.abc import Iterator

from crawler.explaining import queries
from crawler.model import DAY, HOUR, MINUTE, Outcome
from crawler.policy.posts import plausible
from crawler.policy.words import count, duration, every, listed, utc
from crawler.store import shapes
from crawler.store.dialects import Transaction


def why_it_took(tx: Transaction, entry: shapes.Entry, feed: shapes.Feed) -> Iterator[str]:
    dated, found = queries.times_of(tx, entry["id"])
    published = plausible(dated, found)
    if dated is None or published is None:
        yield f"It gives no date that can be believed, and was found at {utc(found)}."
    elif dated > found:
        yield f"It was found at {utc(found)}, and is dated later than that: {utc(dated)}."
    else:
        yield f"It was published at {utc(dated)}, and found {_about(found - dated)} later, at {utc(found)}."
    if not entry["backfill"]:
        yield from _checks_until(tx, entry["feed_id"], feed, found if published is None else published, found)


def _checks_until(
    tx: Transaction, feed_id: int, feed: shapes.Feed, published: float, found: float
) -> Iterator[str]:
    checks = queries.checks_until(tx, feed_id, found)
    earlier = [check for check in checks if check.at < found]
    if not earlier:
        yield "No record is kept of the checks before that."
        return
    if checks[-1].at < found:
        yield "It came between two checks: by a push from the feed's hub, or from an older page after a gap."
    good = [check.at for check in earlier if Outcome(check.outcome).succeeded]
    last_good = max(good, default=0)
    if last_good > published:
        yield (
            f"The feed did not list it yet at {utc(last_good)}: it appeared after its date,"
            " or a cache was serving an old copy."
        )
    if failed := [check for check in earlier if check.at > max(last_good, published)]:
        causes = listed(sorted({check.outcome.replace("_", " ") for check in failed}))
        yield f"Meanwhile {count(len(failed), 'check')} failed ({causes}). Each failure lengthens the wait."
    elif checks[-1].at == found:
        waited, interval = found - earlier[-1].at, feed["interval_seconds"]
        yield f"The first check that could find it did, {_about(waited)} after the check before."
        if interval:
            yield f"The feed's schedule is now: {feed['reason'].rstrip('.')}."
        if interval and waited > 2 * interval:
            yield (
                f"That wait was much longer than {every(interval)}: the feed was then on a slower schedule,"
                " or had to wait for a pause, its host's budget or a worker."
            )


def _about(seconds: float) -> str:
    unit = DAY if seconds > 3 * DAY else HOUR if seconds > 3 * HOUR else MINUTE if seconds > MINUTE else 1
    return duration(round(seconds / unit) * unit)
