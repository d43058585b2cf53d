"""What a feed remembers of the redirects that it does not take for a move."""

from collections.abc import Sequence

from crawler.model import HOUR, Feed, Hop, QueuedHops
from crawler.policy import urls

# A redirect that has waited longer than this is asked for again.
RESUME_WITHIN = HOUR
# A feed that is redirected to a newly signed address at each check keeps its first and its last few.
SECRET_ADDRESSES_AT_EACH_END = 10
_REFUSALS = (400, 401, 403, 404, 410)


def hostnames_of(feed: Feed) -> list[str]:
    """The feed's own host name, and those that it is redirected to."""
    return [urls.hostname(feed.url), *feed.redirects.redirect_hosts]


def remember_hosts(feed: Feed, visited: Sequence[str], *, is_whole_way: bool) -> bool:
    """Keep the host names of the URLs that a check was sent to. Returns whether they have changed."""
    before = feed.redirects.redirect_hosts
    if not visited and not before:
        return False
    if feed.url in visited:  # The feed has just moved to this URL, so the earlier hosts no longer count.
        visited = visited[visited.index(feed.url) :]
    names = {urls.hostname(url) for url in (feed.url, *visited)}
    if not is_whole_way:
        names.update(hostnames_of(feed))
    feed.redirects.redirect_hosts = tuple(sorted(names)) if len(names) > 1 else ()
    return feed.redirects.redirect_hosts != before


def remember_secret_address(feed: Feed, url: str) -> None:
    """Keep an address other than its URL from which a private feed's entries were read."""
    url, known = urls.without_credentials(url), feed.redirects.secret_addresses
    if url not in known and url != urls.without_credentials(feed.url):
        first, later = known[:SECRET_ADDRESSES_AT_EACH_END], known[SECRET_ADDRESSES_AT_EACH_END:]
        feed.redirects.secret_addresses = (*first, *(*later, url)[-SECRET_ADDRESSES_AT_EACH_END:])


def is_queued(feed: Feed) -> bool:
    return feed.redirects.queued_hops is not None


def queue(feed: Feed, host: str, hops: Sequence[Hop], now: float) -> None:
    """The check goes on when `host` has budget: from the last of `hops`, or without any from the start."""
    feed.host = host
    feed.redirects.queued_hops = QueuedHops(urls.url_key(feed.url), now, tuple(hops))


def leave_queue(feed: Feed) -> None:
    feed.host = urls.budget_host_of(feed.url)
    feed.redirects.queued_hops = None


def forget(feed: Feed) -> None:
    """For a feed that the app sends elsewhere. The choices of the hosts on its old way no longer cover it."""
    leave_queue(feed)
    feed.redirects.redirect_hosts = ()


def hops_to_resume(feed: Feed, now: float) -> list[Hop]:
    queued = feed.redirects.queued_hops
    if queued is None or queued.url_key != urls.url_key(feed.url) or now - queued.at > RESUME_WITHIN:
        return []
    return list(queued.hops)


def first_url(feed: Feed, now: float) -> str:
    """Where the feed's next check begins."""
    hops = hops_to_resume(feed, now)
    return hops[-1][1] if hops else feed.url


def may_have_expired(url: str, status: int) -> bool:
    """A redirect's address may be signed, and good for only a moment."""
    return status in _REFUSALS and "?" in url
