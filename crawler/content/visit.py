"""One request, made as a first-time visitor."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urljoin

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request, Response
from crawler.model import FeedwrightError, InvalidInput, Outcome
from crawler.policy import urls
from crawler.services import Services

PAGES = "text/html, application/xhtml+xml, */*;q=0.8"


def visit(
    services: Services,
    url: str,
    accept: str = PAGES,
    limit: str = "max_article_bytes",
    *,
    vet: Callable[[str], None] | None = None,
) -> Response:
    """Any answer. A FetchError is the site's failure; Unavailable means that it was not asked."""
    try:
        response = services.fetch(
            Request(url, headers={"Accept": accept}, limit=limit, cookies=False, vet=vet)
        )
    except FetchError as error:
        error.raise_if_postponed()
        raise
    response.url = urls.without_credentials(response.url)
    return response


def was_withheld(error: FeedwrightError) -> bool:
    """Did we ourselves decline to send the request? That says nothing of the site, and is not remembered."""
    return isinstance(error, FetchError) and error.outcome in (Outcome.OPTED_OUT, Outcome.REFUSED_ADDRESS)


def require_success(response: Response) -> None:
    if not 200 <= response.status < 300:
        raise FeedwrightError(f"the site answered HTTP {response.status}")
    if not response.body.complete:
        raise FeedwrightError("the answer was cut short")


def public_address(url: str) -> str:
    """What a feed wrote, as it is requested: without a user or password."""
    return urls.without_credentials(urls.normalise(url))


def site_of(feed_url: str, site_url: str | None) -> str:
    """The page that a feed calls its site, or else the front page of its own server."""
    front = urljoin(public_address(feed_url), "/")
    with suppress(InvalidInput):
        if (site := public_address(site_url or "")) != public_address(feed_url):
            return site
    return front
