"""The feeds that a page links to. No path is guessed."""

from crawler.content import queries
from crawler.content.visit import require_success, site_of, visit
from crawler.fetch.messages import Response
from crawler.model import Listed
from crawler.policy import urls
from crawler.policy.known_sites import known_feeds
from crawler.services import Services
from crawler.store import feeds
from crawler.store.shapes import JSON

MOST_FEEDS = 200


def discover(services: Services, typed: str) -> JSON:
    """The page's `url` after redirects, and its `feeds`, likeliest first."""
    url = urls.spellings(typed, services.settings.max_url_bytes)[0]
    if known := known_feeds(url):
        return _shown(url, known)
    found: JSON = services.jobs.call("find_feeds", near=url, url=url)
    return found


def rediscover(services: Services, feed: int | str) -> JSON:
    """The other feeds that a feed's site names now. It moves nothing: only a person knows which is right."""
    with services.db.read() as tx:
        known = queries.addresses(tx, feeds.find(tx, feed))
    found = discover(services, site_of(known.url, known.site_url))
    own = urls.without_credentials(known.url)
    return found | {"feeds": [other for other in found["feeds"] if other["url"] != own]}


def find_feeds(services: Services, url: str) -> JSON:
    """The job. An address that is itself a feed is its own one candidate."""
    from crawler.checking.leads import feeds_on_page, first_lead, follow_refresh

    lead = first_lead(url, discover=False)
    while True:
        response = visit(services, lead.url)
        body = response.body.take()
        require_success(response)
        with services.parse_limiter.parsing(body, max_unpacked=services.settings.max_feed_bytes):
            # The address as it was given, since a redirect may be temporary.
            if itself := _as_feed(services, urls.without_credentials(url), response, body):
                return _shown(response.url, [itself])
            found = feeds_on_page(lead, response, body)
            onward = None if found else follow_refresh(lead, response, body)
        if onward is None:
            return _shown(response.url, found)
        lead = onward


def _as_feed(services: Services, url: str, response: Response, body: bytes) -> Listed | None:
    from crawler.formats.document import read_document
    from crawler.formats.errors import NotAFeed

    try:
        reading = read_document(
            body,
            response.url,
            content_type=response.headers.get("content-type"),
            max_entries=services.settings.max_entries,
            max_bytes=services.settings.max_feed_bytes,
            most_parsed=0,
        )
    except NotAFeed:
        return None
    return Listed(url, reading.info.title if reading.info else None)


def _shown(url: str, found: list[Listed]) -> JSON:
    return {"url": url, "feeds": [{"url": feed.url, "title": feed.title} for feed in found[:MOST_FEEDS]]}
