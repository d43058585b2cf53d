"""Finding, loading and changing feeds."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import delete, func, select, update

from crawler.model import Feed, FeedInfo, InvalidInput, NotFound, Raced
from crawler.policy import privacy, urls
from crawler.policy.rules import Policy
from crawler.policy.schedule import UNCHECKED
from crawler.policy.secrets import Secret
from crawler.policy.transitions import reschedule
from crawler.store import hosts, search_terms
from crawler.store.database import Database
from crawler.store.dialects import Transaction
from crawler.store.entry_fields import encode_records
from crawler.store.feed_rows import FEEDS, SCHEDULES, SELECT_FEEDS, FeedTable, Values, feed_from, read_column
from crawler.store.tables import feed_urls, feeds, schedules

# How many feeds one transaction changes: enough to share its cost, few enough not to hold up the workers.
CHUNK = 2500

# The `demand` counter is the checks a second that the schedule asks for, times this.
DEMAND_SCALE = 10**9
LARGEST_ID = 2**63 - 1

T = TypeVar("T")

_target = feeds.alias()
_SECRETS = select(
    feeds.c.id,
    feeds.c.private | func.coalesce(_target.c.private, False),
    feeds.c.url,
    feeds.c.secret_addresses,
).outerjoin_from(feeds, _target, feeds.c.merged_into == _target.c.id)


def storable_id(number: int) -> int:
    """An id from outside, brought into a column's range so that it finds nothing instead of failing."""
    return max(min(number, LARGEST_ID), 0)


def load(tx: Transaction, ids: Collection[int]) -> list[Feed]:
    return [feed_from(row) for row in tx.execute(SELECT_FEEDS.where(tx.among(schedules.c.id, ids))).all()]


def get(tx: Transaction, feed_id: int) -> Feed | None:
    """None if the feed has been erased, or merged away."""
    return next(iter(load(tx, [feed_id])), None)


def ids_by_url(tx: Transaction, addresses: Iterable[str], *, follow_merge: bool = True) -> dict[str, int]:
    """The live feed that each URL names, now or formerly."""
    keys = {urls.url_key(url): url for url in addresses}
    # A feed that an editor has just created has its URLs already, but no row until the editor saves.
    query = (
        select(feed_urls.c.key, feed_urls.c.feed_id, feeds.c.merged_into)
        .outerjoin_from(feed_urls, feeds, feed_urls.c.feed_id == feeds.c.id)
        .where(tx.among(feed_urls.c.key, keys))
    )
    return {keys[key]: (follow_merge and into) or feed_id for key, feed_id, into in tx.execute(query)}


def find(tx: Transaction, name: int | str, *, follow_merge: bool = True) -> int:
    """The live feed named by an id, a URL or any former one of either."""
    if isinstance(name, int) or (name.isascii() and name.isdigit() and len(name) < 30):
        query = select(feeds.c.id, feeds.c.merged_into).where(feeds.c.id == storable_id(int(name)))
        if row := tx.execute(query).first():
            return int((follow_merge and row.merged_into) or row.id)
        raise NotFound(f"there is no feed {name}")
    try:
        spellings = urls.spellings(name, urls.ANY_LENGTH)
    except InvalidInput as error:
        raise InvalidInput(f"a feed is named by its id or URL: {error}") from error
    found = ids_by_url(tx, spellings, follow_merge=follow_merge)
    for url in spellings:
        if url in found:
            return found[url]
    raise NotFound(f"there is no feed {privacy.without_paths(spellings[0])}")


def secrets_of(tx: Transaction, ids: Collection[int]) -> dict[int, Secret | None]:
    """What must be hidden of each feed that exists: None for most public ones."""
    query = _SECRETS.where(tx.among(feeds.c.id, ids))
    return {
        feed_id: _secret(url, read_column("secret_addresses", others), private=private)
        for feed_id, private, url, others in tx.execute(query)
    }


def _secret(url: str, others: Collection[str], *, private: bool) -> Secret | None:
    return Secret([url, *others]) if private else Secret.left_in_public_feed(url, others)


def checked_ids(tx: Transaction, after: int, limit: int) -> list[int]:
    query = select(schedules.c.id).where(schedules.c.id > after, schedules.c.state.not_in(list(UNCHECKED)))
    return list(tx.execute(query.order_by(schedules.c.id).limit(limit)).scalars())


def failing_ids(tx: Transaction, cause: str, limit: int | None = None, *, after: int = 0) -> list[int]:
    # Adding 0 hides the primary key from the planner, which might read every feed in its order.
    feed_id = schedules.c.id + 0
    failing = select(feed_id).where(
        schedules.c.cause == cause, schedules.c.state == "failing", feed_id > after
    )
    return list(tx.execute(failing.order_by(feed_id).limit(limit)).scalars())


def add_urls(tx: Transaction, ids: dict[str, int], *, restricted: bool = False) -> None:
    """Let each URL name a feed, unless it already names one."""
    keyed = sorted((urls.url_key(url), feed_id) for url, feed_id in ids.items())
    rows = [{"key": key, "feed_id": feed_id, "restricted": restricted} for key, feed_id in keyed]
    tx.insert(feed_urls, rows, "ON CONFLICT DO NOTHING")


def admits_newcomers(tx: Transaction, feed: Feed) -> bool:
    """Would subscribing to the feed's URL give this feed? Not if the URL is restricted, or was given up."""
    query = select(feed_urls.c.feed_id).where(
        feed_urls.c.key == urls.url_key(feed.url), ~feed_urls.c.restricted
    )
    return tx.execute(query).scalar() in with_former_ids(tx, [feed.id])


def release_restricted_urls(tx: Transaction, addresses: Iterable[str]) -> set[str]:
    """Let those of the URLs that are restricted name no feed any more, and return them."""
    keys = {urls.url_key(url): url for url in addresses}
    released = delete(feed_urls).where(tx.among(feed_urls.c.key, keys), feed_urls.c.restricted)
    return {keys[key] for key in tx.execute(released.returning(feed_urls.c.key)).scalars()}


def release_urls(tx: Transaction, addresses: Iterable[str]) -> None:
    """Let the URLs name no feed any more."""
    tx.execute(delete(feed_urls).where(tx.among(feed_urls.c.key, [urls.url_key(url) for url in addresses])))


def reassign_urls(tx: Transaction, addresses: Iterable[str], feed_id: int) -> None:
    """Let URLs that name another feed name this one."""
    tx.update(feed_urls, [{"key": urls.url_key(url), "feed_id": feed_id} for url in addresses])


def restrict_urls(tx: Transaction, feed_id: int) -> None:
    """Let none of the URLs that a private feed has had admit a new reader."""
    theirs = tx.among(feed_urls.c.feed_id, with_former_ids(tx, [feed_id]))
    tx.execute(update(feed_urls).where(theirs).values(restricted=True))


def forget_urls(tx: Transaction, feed_id: int) -> None:
    tx.execute(delete(feed_urls).where(tx.among(feed_urls.c.feed_id, with_former_ids(tx, [feed_id]))))


def with_former_ids(tx: Transaction, ids: Collection[int]) -> list[int]:
    """These ids, and those of the feeds that were merged into them."""
    return [*ids, *tx.execute(select(feeds.c.id).where(tx.among(feeds.c.merged_into, ids))).scalars()]


def taken_urls(tx: Transaction, ids: dict[str, int]) -> bool:
    """Did another transaction give any of these URLs to another feed first?"""
    keyed = {urls.url_key(url): feed_id for url, feed_id in ids.items()}
    owners = select(feed_urls.c.key, feed_urls.c.feed_id).where(tx.among(feed_urls.c.key, keyed))
    return any(keyed[key] != feed_id for key, feed_id in tx.execute(owners))


def info_columns(info: FeedInfo) -> dict[str, str | None]:
    names = ("format", "title", "site_url", "description", "language", "image", "icon_url")
    return {
        **{name: getattr(info, name) for name in names},
        "podcast": encode_records(info.podcast) if info.podcast else None,
        "extensions": encode_records(info.extensions) if info.extensions else None,
    }


class Editor:
    """Feeds locked for changing. Saving plans each one afresh, so no change can leave a stale schedule.

    Only an editor that holds no feed yet waits for a lock, and it takes the feeds in the order of their ids.
    Later calls of `lock` raise `Raced` rather than wait. So two editors never wait for each other.
    """

    def __init__(self, tx: Transaction, policy: Policy, now: float, expected: Collection[int] = ()) -> None:
        """The first call of `lock` also takes the `expected` feeds, which a later one will want."""
        self.tx, self.policy, self.now = tx, policy, now
        self._expected = expected
        self._may_wait = True
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.hosts = hosts.Changes()
        self._feeds: dict[int, Feed] = {}
        self._new_urls: list[tuple[int, str]] = []
        # What each table held of each feed when it was locked.
        self._before: dict[FeedTable, dict[int, Values]] = {SCHEDULES: {}, FEEDS: {}}

    def __getitem__(self, feed_id: int) -> Feed:
        return self._feeds[feed_id]

    def __contains__(self, feed_id: int) -> bool:
        return feed_id in self._feeds

    def lock(self, ids: Collection[int]) -> list[Feed]:
        """The feeds that exist and were not merged away."""
        if wanted := {*ids, *self._expected} - self._feeds.keys():
            self._expected = ()
            self._take(wanted)
        return [self._feeds[feed_id] for feed_id in ids if feed_id in self._feeds]

    def _take(self, ids: set[int]) -> None:
        waits = self._may_wait
        # Both rows are locked, so that after waiting for another writer both are read again.
        query = SELECT_FEEDS.where(self.tx.among(schedules.c.id, ids)).order_by(schedules.c.id)
        for row in self.tx.execute(query.with_for_update(key_share=True, skip_locked=not waits)).all():
            feed = self._feeds[row[0]] = feed_from(row)
            for table, before in self._before.items():
                before[feed.id] = table.values(feed)
            self.hosts.touched.add(feed.host)
            self._count(feed, -1)
            self._may_wait = False
        if not waits and (skipped := ids - self._feeds.keys()) and load(self.tx, skipped):
            raise Raced(ids)

    def lock_named(self, name: int | str) -> Feed:
        """The live feed that an id or a URL names."""
        if isinstance(name, int) and name in self._feeds:
            return self._feeds[name]
        while not (locked := self.lock([find(self.tx, name)])):
            pass  # It was merged or erased just now, and its name leads elsewhere.
        return locked[0]

    def create(self, feed_id: int, url: str) -> Feed:
        feed = self._feeds[feed_id] = Feed(feed_id, url, "")
        self._may_wait = False
        self.relocate(feed, url)
        return feed

    def relocate(self, feed: Feed, url: str) -> None:
        feed.url, feed.host = url, urls.budget_host_of(url)
        feed.private = feed.private or urls.has_credentials(url)
        self.hosts.new.add(feed.host)
        self._new_urls.append((feed.id, url))

    def retire(self, feed: Feed, into: int) -> None:
        """Make a feed a former name of another."""
        del self._feeds[feed.id]
        self.tx.update(feeds, [FEEDS.row(feed) | {"merged_with": into, "merged_after": 0}])
        self.tx.execute(delete(schedules).where(schedules.c.id == feed.id))
        former = (feeds.c.id == feed.id) | (feeds.c.merged_into == feed.id)
        self.tx.execute(update(feeds).where(former).values(merged_into=into))

    def delete(self, locked: Collection[Feed]) -> None:
        """Remove the feeds' own rows, and those of the feeds that were merged into them."""
        for feed in locked:
            del self._feeds[feed.id]
        ids = set(with_former_ids(self.tx, [feed.id for feed in locked]))
        for table in (schedules, feeds):
            self.tx.execute(delete(table).where(self.tx.among(table.c.id, ids)))
        search_terms.remove(self.tx, ids)
        self._new_urls = [(feed_id, url) for feed_id, url in self._new_urls if feed_id not in ids]

    def save(self) -> None:
        """The transaction does this as it ends. Call it sooner to read back what was changed."""
        for feed in self._feeds.values():
            reschedule(feed, self.policy, self.now)
            self._count(feed, 1)
        for table, before in self._before.items():
            after = {feed.id: table.values(feed) for feed in self._feeds.values()}
            table.insert(self.tx, [values for feed_id, values in after.items() if feed_id not in before])
            table.update(
                self.tx, [(before[feed_id], after[feed_id]) for feed_id in after if feed_id in before]
            )
        search_terms.add_addresses(self.tx, self._new_urls)
        self.hosts.save(self.tx, self.now)
        self._start_afresh()

    def _count(self, feed: Feed, sign: int) -> None:
        if feed.probe_for is not None:
            return
        counters = self.tx.counters
        counters["state:" + feed.schedule.state] += sign
        if feed.schedule.state == "failing":
            counters[f"cause:{feed.health.cause}"] += sign
        if feed.schedule.interval_seconds:
            counters["demand"] += sign * (DEMAND_SCALE // feed.schedule.interval_seconds)


@contextmanager
def editing(tx: Transaction, policy: Policy, now: float, expected: Collection[int] = ()) -> Iterator[Editor]:
    editor = Editor(tx, policy, now, expected)
    yield editor
    editor.save()


@dataclass(frozen=True, slots=True)
class FeedStore:
    """The database and the policy: all that it takes to change feeds."""

    db: Database
    policy: Policy

    @contextmanager
    def edit(self, now: float | None = None, *, expected: Collection[int] = ()) -> Iterator[Editor]:
        """One transaction, for work that locks all its feeds in one call. It plans and saves them."""
        with (
            self.db.write() as tx,
            editing(tx, self.policy, time.time() if now is None else now, expected) as editor,
        ):
            yield editor

    def change(self, work: Callable[[Editor], T], now: float | None = None) -> T:
        """Like `edit`, for work that finds more feeds to lock as it goes, such as a merge's target.

        If one of those is taken, the work is rolled back and run again, and waits for that feed at its start.
        """
        expected: set[int] = set()
        while True:
            try:
                with self.edit(now, expected=expected) as editor:
                    return work(editor)
            except Raced as raced:
                expected.update(raced.feed_ids)
