"""What an answer that holds no feed comes to: a failure with its cause, or a link to follow."""

from http.client import responses
from urllib.parse import urlsplit

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response
from crawler.formats.discovery import feed_links
from crawler.formats.errors import NotAFeed, TooManyEntries
from crawler.model import InvalidInput, Outcome
from crawler.policy import answers, urls


def bad_status(response: Response) -> FetchError:
    status = f"HTTP {response.status} {responses.get(response.status, '')}"
    return _refusal(response, response.body.take(), status.strip())


def linked_feed(
    asked: str, response: Response, body: bytes, error: NotAFeed | TooManyEntries, *, discover: bool
) -> str:
    """The URL of the feed that an unreadable body links to. Without one, raises the cause of failure."""
    if isinstance(error, TooManyEntries):
        raise FetchError(Outcome.TOO_LARGE, str(error)) from error
    if not response.body.complete:
        raise FetchError(Outcome.CONNECT, "the answer was cut short") from error
    discover = discover and not _sent_home(asked, response.url)
    if not (links := feed_links(body, urls.without_credentials(response.url)) if discover else []):
        raise _refusal(response, body, str(error)) from error
    try:
        return urls.follow(response.url, links[0].url)
    except InvalidInput as broken:
        raise FetchError(Outcome.NOT_A_FEED, f"the page's link to its feed is broken: {broken}") from error


def _sent_home(asked: str, answered: str) -> bool:
    """Many sites answer for a missing feed with their front page, whose feed is not the one wanted."""
    before, after = urlsplit(asked), urlsplit(answered)
    return before.hostname == after.hostname and after.path == "/" and before.path != "/"


def _refusal(response: Response, body: bytes, error: str) -> FetchError:
    outcome = answers.outcome_of(response.status, response.headers, body)
    if outcome is Outcome.CHALLENGE:
        error = f"it met a JavaScript challenge page (HTTP {response.status})"
    return FetchError(outcome, error)
