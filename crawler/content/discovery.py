"""The feeds that a page links to. No path is ever guessed."""

from crawler.content import queries
from crawler.content.visit import require_success, site_of, visit
from crawler.policy import urls
from crawler.services import Services
from crawler.store import feeds
from crawler.store.views import JSON

MOST_FEEDS = 200


def discover(services: Services, typed: str) -> JSON:
    """The page's `url` after redirects, and its `feeds`, likeliest first."""
    url = urls.spellings(typed, services.settings.max_url_bytes)[0]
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
    from crawler.formats.discovery import feed_links
    from crawler.formats.document import read_document
    from crawler.formats.errors import NotAFeed

    response = visit(services, url)
    body = response.body.take()
    require_success(response)
    try:
        reading = read_document(
            body,
            response.url,
            content_type=response.headers.get("content-type"),
            max_entries=services.settings.max_entries,
            most_parsed=0,
        )
    except NotAFeed:
        found = [{"url": link.url, "title": link.title} for link in feed_links(body, response.url)]
    else:
        title = reading.info.title if reading and reading.info else None
        # The address as it was given, since a redirect may be temporary.
        found = [{"url": urls.without_credentials(url), "title": title}]
    return {"url": response.url, "feeds": found[:MOST_FEEDS]}
