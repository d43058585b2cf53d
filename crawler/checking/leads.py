"""The way from a web page's address to its feed: by a link, a refresh, or a known site's rule."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from crawler.checking.refusals import refusal
from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response
from crawler.formats.discovery import Refresh, feed_links, is_for_comments, refresh_of, title_of
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.model import InvalidInput, Listed, Outcome
from crawler.policy import answers, gates, urls
from crawler.policy.known_sites import known_feeds

MOST_REFRESHES = 3
# Of the feeds that a page names, best first.
MOST_FEEDS_TRIED = 3

# After these failures the feed is probably there, and only cannot be had just now. Moving on to the page's
# next feed would leave the subscriber with that one for good.
_PASSING = (Outcome.POSTPONED, Outcome.THROTTLED, Outcome.TIMEOUT, Outcome.CHALLENGE, Outcome.OPTED_OUT)
_MEANT_AS_A_FEED = re.compile(r"\b(?:feeds?|rss2?|atom|xml|rdf|json)\b", re.IGNORECASE)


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
    # The page's other feeds, to try in turn if this one is dead.
    alternatives: tuple[str, ...] = ()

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
    if (
        lead.may_discover
        and not gates.was_sent_home(lead.start, response.url)
        and (found := feeds_on_page(lead, response, body))
    ):
        return _to_best(lead, response, found)
    if refreshed := follow_refresh(lead, response, body):
        return refreshed
    raise refusal(response, body, str(error)) from error


def is_dead(failure: Outcome, status: int | None) -> bool:
    return failure not in _PASSING and status != 503


def alternative_to(lead: Lead) -> Lead | None:
    """The next of the page's feeds."""
    if not lead.alternatives:
        return None
    return replace(_to_feed(lead, lead.alternatives[0]), alternatives=lead.alternatives[1:])


def feeds_on_page(lead: Lead, response: Response, body: bytes) -> list[Listed]:
    """Best first. Raises FetchError for a page that stands in the way, whose feeds are its platform's."""
    page_url = urls.without_credentials(response.url)
    found = feed_links(body, page_url, response.headers.get("link", ""))
    if found and _stands_in_the_way(lead, response, body):
        raise FetchError(Outcome.NOT_A_FEED, "the site answered with a consent, login or other interim page")
    return found


def _stands_in_the_way(lead: Lead, response: Response, body: bytes) -> bool:
    asked = urls.without_credentials(lead.start)
    if gates.gate_at(asked, response.url) or gates.keeps_way_back(asked, response.url):
        return True
    if gates.gate_titled(title_of(body)):
        return True
    # If `/feed.xml` is redirected for now to `/maintenance`, that page's feeds are not the one wanted.
    is_temporary = lead.temporary or response.met_temporary_redirect
    page = response.url.partition("?")[0]
    return is_temporary and _is_meant_as_a_feed(asked) and not _is_meant_as_a_feed(page)


def _is_meant_as_a_feed(url: str) -> bool:
    return _MEANT_AS_A_FEED.search(url.partition("://")[2].partition("/")[2]) is not None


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
    return refresh.seconds == 0 and not response.met_temporary_redirect


def _to_feed(lead: Lead, url: str) -> Lead:
    return replace(lead, url=url, may_discover=False, discovered=True, moved_to=url, temporary=False)


def _to_best(lead: Lead, response: Response, found: list[Listed]) -> Lead:
    # Comments do not stand in for the posts that they are about.
    wanted = [feed for feed in found if not is_for_comments(feed)] or found
    links = [feed.url for feed in wanted[:MOST_FEEDS_TRIED]]
    usable = []
    for link in links:
        with suppress(FetchError):
            usable.append(_resolve(response, link))
    best = usable[0] if usable else _resolve(response, links[0])  # Which raises, and says what is wrong.
    return replace(_to_feed(lead, best), alternatives=tuple(usable[1:]))


def _resolve(response: Response, link: str) -> str:
    try:
        return urls.follow(response.url, link)
    except InvalidInput as broken:
        raise FetchError(Outcome.NOT_A_FEED, f"the page's link to its feed is broken: {broken}") from broken
