"""What goes into the HTTP client, and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from crawler.fetch.body import Body
from crawler.model import Feed, Hop
from crawler.policy.hashing import digest
from crawler.policy.headers import OriginHeaders
from crawler.policy.urls import without_credentials
from crawler.settings import Settings

PERMANENT_REDIRECTS = (301, 308)
FEED_HEADERS = {
    # Never text/html: a server that has both would send its page.
    "Accept": (
        "application/atom+xml, application/rss+xml, application/feed+json,"
        " application/rdf+xml;q=0.9, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.8"
    ),
    # Without this, a caching proxy may answer from its own copy for days.
    "Cache-Control": "max-age=0",
}


@dataclass(slots=True)
class Request:
    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    # A feed's secret headers. Unlike `headers`, they follow no redirect to another origin.
    origin_headers: OriginHeaders | None = None
    # The name of the setting that limits the answer's size. With None, only the status is wanted.
    limit: str | None = "max_feed_bytes"
    # Validators go only to the resource that issued them, wherever it is in a redirect chain.
    validators: dict[str, str] = field(default_factory=dict)
    validators_for: int | None = None
    # The `sent_hash` of a body that need not be unpacked, because it has been read before.
    known_hash: int | None = None
    follow_redirects: bool = True
    # Called with each address before it is requested, redirects included. It refuses one by raising.
    vet: Callable[[str], None] | None = None
    # Whether a cookie set by one hop goes to the next. None outlives the request.
    cookies: bool = True
    timeout: float | None = None
    # A publisher who has opted out may ask us to read the file that proves a new choice.
    for_proof: bool = False
    # If a redirect leads to another host that is busy: wait for it, or else fail at once as postponed.
    waits_for_other_hosts: bool = True
    # Redirects that an earlier request met. This one goes on from the last.
    hops: Sequence[Hop] = ()
    # Whether to download certificates that the server leaves out. False for such a download itself.
    may_download_issuers: bool = True


@dataclass(slots=True)
class Response:
    url: str
    status: int
    headers: Mapping[str, str]
    body: Body
    hops: list[Hop] = field(default_factory=list)
    # Its server is in a range that FEEDWRIGHT_ALLOW_NETWORKS opens, or nobody has looked.
    may_be_internal: bool = True

    @property
    def moved_to(self) -> str | None:
        """The end of the leading run of permanent redirects."""
        url = None
        for status, target in self.hops:
            if status not in PERMANENT_REDIRECTS:
                break
            url = target
        return url

    @property
    def met_temporary_redirect(self) -> bool:
        return any(status not in PERMANENT_REDIRECTS for status, _ in self.hops)


def resource_key(url: str) -> int:
    address, _, query = without_credentials(url).partition("?")
    # Storage services sign each redirect to the same file anew.
    return digest(address, "" if "signature=" in query.lower() or "&sig=" in query else query)


def feed_request(settings: Settings, feed: Feed, url: str) -> Request:
    """A request on a feed's behalf, which tells the publisher how many read it."""
    agent = user_agent(settings, feed.audience.subscribers, feed.id)
    request = Request(url, headers={"User-Agent": agent, **FEED_HEADERS})
    request.origin_headers = OriginHeaders.parse(feed.headers) if feed.headers else None
    return request


def user_agent(settings: Settings, subscribers: int | None = None, feed_id: int | None = None) -> str:
    comments = []
    if settings.public_url:
        comments.append(f"+{settings.public_url}/publishers")
    elif settings.contact:
        comments.append(f"+{settings.contact}")
    if subscribers is not None:
        # Log analysers look for a bare number and the plural, even after a 1.
        comments += [f"{subscribers} subscribers", f"feed-id={feed_id}"]
    return f"{settings.product} ({'; '.join(comments)})" if comments else settings.product
