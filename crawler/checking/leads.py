"""The way from a web page's address to its feed: by a link, a refresh, or a known site's rule."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from crawler.checking.refusals import refusal
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response
from crawler.formats.discovery import Refresh, feed_links, refresh_of
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.model import InvalidInput, Outcome
from crawler.policy import answers, urls
from crawler.policy.known_sites import known_feeds

MOST_REFRESHES = 3


@dataclass(slots=True)
class Lead:
    """An address to ask for the feed, and how we came to it."""

    url: str
    # Where the way began.
    start: str
    # Whether a page here may be searched for its feed. One that replaces a working feed is not.
    may_discover: bool
    discovered: bool = False
    refreshes: int = 0
    # The last address on the way that is worth remembering, and whether a temporary step came after it.
    moved_to: str | None = None
    temporary: bool = False

    def lasting_address(self, response: Response) -> str | None:
        """Where the feed has moved for good, given this lead's answer."""
        return self.moved_to if self.temporary else response.moved_to or self.moved_to


def first_lead(url: str, *, discover: bool) -> Lead:
    lead = Lead(url, url, discover)
    known = known_feeds(url) if discover else []
    return _to_feed(lead, known[0].url) if known else lead


def next_lead(lead: Lead, response: Response, body: bytes, error: NotAFeed | TooLarge) -> Lead:
    """Where an unreadable body points. If it points nowhere, raises the cause of failure."""
    if isinstance(error, TooLarge):
        raise FetchError(Outcome.TOO_LARGE, str(error)) from error
    if not response.body.complete:
        raise FetchError(Outcome.CONNECT, "the answer was cut short") from error
    if lead.may_discover and not _sent_home(lead.start, response.url):
        page_url = urls.without_credentials(response.url)
        if links := feed_links(body, page_url, response.headers.get("link", "")):
            return _to_feed(lead, _resolve(response, links[0].url))
    if refreshed := follow_refresh(lead, response, body):
        return refreshed
    raise refusal(response, body, str(error)) from error


def follow_refresh(lead: Lead, response: Response, body: bytes) -> Lead | None:
    """Sites that cannot send a redirect leave a page that tells the browser to load another."""
    # A challenge refreshes too, to its next step.
    if response.status != 200 or answers.is_challenge(response.headers, body):
        return None
    refresh = refresh_of(body, urls.without_credentials(response.url), response.headers.get("refresh", ""))
    if refresh is None or (target := _resolve(response, refresh.url)) == response.url:
        return None
    if lead.refreshes == MOST_REFRESHES:
        raise FetchError(Outcome.BAD_REDIRECT, f"more than {MOST_REFRESHES} pages refresh to one another")
    temporary = lead.temporary or not _is_permanent(refresh, response)
    moved_to = lead.lasting_address(response) if temporary else target
    return replace(lead, url=target, refreshes=lead.refreshes + 1, moved_to=moved_to, temporary=temporary)


def _is_permanent(refresh: Refresh, response: Response) -> bool:
    """Search engines take an instant refresh for a 301, and a delayed one for a 302."""
    return refresh.seconds == 0 and all(status in (301, 308) for status, _ in response.hops)


def _to_feed(lead: Lead, url: str) -> Lead:
    return replace(lead, url=url, may_discover=False, discovered=True, moved_to=url, temporary=False)


def _resolve(response: Response, link: str) -> str:
    try:
        return urls.follow(response.url, link)
    except InvalidInput as broken:
        raise FetchError(Outcome.NOT_A_FEED, f"the page's link to its feed is broken: {broken}") from broken


def _sent_home(asked: str, answered: str) -> bool:
    """Many sites answer for a missing feed with their front page, whose feed is not the one wanted."""
    before, after = urlsplit(asked), urlsplit(answered)
    return before.hostname == after.hostname and after.path == "/" and before.path != "/"
