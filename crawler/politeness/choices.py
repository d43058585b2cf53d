"""Recording and undoing a publisher's choice for a domain: an opt-out, or a minimum interval."""

import time

from typing_extensions import TypedDict

from crawler.model import InvalidInput, NotFound
from crawler.policy import urls
from crawler.policy.check_requests import cancel_request
from crawler.politeness import optouts
from crawler.store.database import Database
from crawler.store.dialects import Event
from crawler.store.feeds import CHUNK, FeedStore
from crawler.store.shapes import Time
from crawler.store.views import rfc3339


class OptOut(TypedDict):
    """With a `min_interval`, in seconds, the domain's feeds are only slowed."""

    domain: str
    min_interval: int | None
    requested_by: str | None
    why: str | None
    created_at: Time


def domain_of(typed: str) -> str:
    """The host name in what someone typed: a name, an address, a wildcard or a whole URL."""
    text = typed.strip().removeprefix("*").removeprefix(".")
    if text.count(":") > 1 and "/" not in text and "[" not in text:
        text = f"[{text}]"
    try:
        return urls.hostname(urls.normalise(text if "://" in text else "http://" + text))
    except InvalidInput as error:
        raise InvalidInput(f"{urls.quoted(typed)} is not a host name") from error


def record_choice(
    store: FeedStore,
    domain: str,
    *,
    min_interval: int | None = None,
    requested_by: str | None = None,
    why: str | None = None,
) -> int:
    """Stop all requests to a host and its subdomains, or only slow its feeds. Returns the feeds affected."""
    record = {"min_interval": min_interval, "requested_by": requested_by, "why": why}
    with store.db.write() as tx:
        optouts.put(tx, domain, created_at=time.time(), **record)
    return _apply(store, domain)


def withdraw_choice(store: FeedStore, domain: str) -> int:
    with store.db.write() as tx:
        removed = optouts.remove(tx, domain)
    # Also when there was none, to finish a removal that was interrupted.
    affected = _apply(store, domain)
    if not removed:
        raise NotFound(f"there is no opt-out for {domain}")
    return affected


def listed(db: Database) -> list[OptOut]:
    with db.read() as tx:
        return [
            OptOut(
                domain=row.domain,
                min_interval=row.min_interval,
                requested_by=row.requested_by,
                why=row.why,
                created_at=rfc3339(row.created_at),
            )
            for row in optouts.listed(tx)
        ]


def _apply(store: FeedStore, domain: str) -> int:
    with store.db.read() as tx:
        ids = optouts.feed_ids_under(tx, domain)
    for start in range(0, len(ids), CHUNK):
        with store.edit() as editor:
            for feed in optouts.apply(editor.tx, editor.lock(ids[start : start + CHUNK])):
                cancel_request(feed)
                editor.tx.events.append(Event("feed.opted_out", feed.id, editor.now))
    return len(ids)
