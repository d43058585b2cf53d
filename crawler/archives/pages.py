"""Fetching and reading one of a feed's older pages."""

import time
from dataclasses import dataclass

from crawler.checking.refusals import bad_status
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response, feed_request
from crawler.formats.document import read_document
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.model import Feed, Outcome, Reading
from crawler.model.jobs import Postponed
from crawler.policy import answers, privacy, urls
from crawler.policy.check_requests import WORTH_ANOTHER_ADDRESS
from crawler.services import Services

PASSING_FAILURES = WORTH_ANOTHER_ADDRESS - {Outcome.FORBIDDEN} | {Outcome.THROTTLED}


@dataclass(frozen=True, slots=True)
class Page:
    # Where it was found, after any redirects.
    url: str
    reading: Reading


@dataclass(frozen=True, slots=True)
class Failure:
    outcome: Outcome
    error: str
    retry_after: float = 0

    @property
    def may_pass(self) -> bool:
        return self.outcome in PASSING_FAILURES


def fetch_page(services: Services, feed: Feed, url: str) -> Page | Failure:
    """Raises Unavailable if the site may not be asked just now. A failure here is none of the feed's."""
    if feed.health.not_before and feed.health.not_before > time.time():
        raise Postponed("the feed's server sent Retry-After", until=feed.health.not_before)
    retry_after = None
    try:
        response = services.fetch(feed_request(services.settings, feed, url))
        if not 200 <= response.status < 300:
            retry_after = answers.retry_after(response.headers, time.time())
            raise bad_status(response, response.body.take())
        return Page(response.url, _read(services, feed, response))
    except FetchError as error:
        error.raise_if_postponed()
        return Failure(error.outcome, privacy.without_secrets(str(error), feed), retry_after or 0)
    except (NotAFeed, TooLarge) as error:
        return Failure(Outcome.NOT_A_FEED, privacy.without_secrets(str(error), feed))


def _read(services: Services, feed: Feed, response: Response) -> Reading:
    body, settings = response.body.take(), services.settings
    if not response.body.complete:
        raise FetchError(Outcome.CONNECT, "the answer was cut short")
    with services.parse_limiter.parsing_in_spare_time(body, max_unpacked=settings.max_feed_bytes):
        return read_document(
            body,
            urls.without_credentials(response.url),
            private=feed.private,
            content_type=response.headers.get("content-type"),
            max_entries=settings.max_entries,
            max_bytes=settings.max_feed_bytes,
        )
