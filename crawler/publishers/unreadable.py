"""Why no feed could be read at an address, and what to do about it."""

import re

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response
from crawler.formats.decoding import decode
from crawler.formats.errors import NotAFeed
from crawler.formats.inspection import syntax
from crawler.model import Outcome
from crawler.publishers.report import Problem

# Bytes. A strict parser can be made to use a hundred times as much memory.
_STRICTLY_PARSED = 2_000_000
_STARTS_AS_JSON = re.compile(r"\s*(\[\s*)?\{")
_LET_US_IN = "Let this crawler past your firewall or bot protection, at least for the feed's path."
_SEND_THE_FEED = "Answer 200 with the whole feed, even when nothing is new."
_FIXES = {
    Outcome.NOT_FOUND: "Check the address. If the feed has moved, answer with a 301 to its new one.",
    Outcome.GONE: "A 410 tells readers to stop for good. If the feed has moved, answer with a 301 instead.",
    Outcome.THROTTLED: "Try again later, or raise your server's rate limit for the feed.",
    Outcome.FORBIDDEN: _LET_US_IN,
    Outcome.CHALLENGE: _LET_US_IN,
    Outcome.CLIENT_ERROR: "Serve the feed to a plain GET request, with no login, cookie or Referer.",
    Outcome.SERVER_ERROR: "Look for this request in your server's error log.",
    Outcome.DNS: "Check the spelling of the host name, and that it has an A or AAAA record.",
    Outcome.TLS: "Offer TLS 1.2 or newer on this port.",
    Outcome.CERTIFICATE: "Serve a current certificate for this host name, with its intermediates.",
    Outcome.BAD_REDIRECT: "Redirect straight to the feed's final http:// or https:// address.",
    Outcome.TOO_LARGE: "List only the newest entries.",
    Outcome.NOT_A_FEED: 'Give the address of the feed itself, or name it in a <link rel="alternate">.',
    Outcome.REFUSED_ADDRESS: "Serve the feed from a public address.",
    Outcome.OPTED_OUT: "The domain's owner can undo this on the opt-out page.",
}
_CHECK_THE_SERVER = "Check that the server is up, and that no firewall drops our requests."


class Diagnosed(FetchError):
    """A failure with a more exact fix than its outcome has."""

    def __init__(self, message: str, fix: str, outcome: Outcome = Outcome.NOT_A_FEED) -> None:
        super().__init__(outcome, message)
        self.fix = fix


def as_problem(error: FetchError, cause: str) -> Problem:
    fix = error.fix if isinstance(error, Diagnosed) else _FIXES.get(error.outcome, _CHECK_THE_SERVER)
    return Problem("error", error.outcome.value, f"The feed could not be read: {cause}.", fix)


def diagnose_status(response: Response, error: FetchError) -> FetchError:
    if response.status == 304:
        message = "the server answered 304 Not Modified, although our request had no condition"
        fix = (
            "Answer 304 only when If-None-Match or If-Modified-Since matches. A cache may have stored a 304."
        )
        return Diagnosed(message, fix, error.outcome)
    if 300 <= response.status < 400 and "location" not in response.headers:
        message = f"the server answered {response.status}, a redirect, with no Location header"
        return Diagnosed(message, "Say in Location where the feed is.", error.outcome)
    return error


def diagnose_body(response: Response, body: bytes, error: FetchError) -> FetchError:
    """`error` says that a successful answer is no feed, and leads to none."""
    if error.outcome is not Outcome.NOT_A_FEED or not isinstance(error.__cause__, NotAFeed):
        return error
    _, text = decode(body, response.headers.get("content-type"))
    if response.status == 204:
        return Diagnosed("the server answered 204 No Content", _SEND_THE_FEED)
    if not text.strip():
        fix = f"{_SEND_THE_FEED} An empty page often means a crash: see your server's error log."
        return Diagnosed(f"the server answered {response.status} with an empty body", fix)
    is_json = _STARTS_AS_JSON.match(text) is not None
    if not is_json and "cut short" not in str(error):
        return error
    data = text.encode()
    fault = syntax.first_fault(data[:_STRICTLY_PARSED], is_json=is_json)
    if fault is None or (fault.ends_early and len(data) > _STRICTLY_PARSED):
        return Diagnosed(str(error), syntax.A_JSON_FEED_HAS if is_json else syntax.END_THE_DOCUMENT)
    if fault.ends_early:
        place = syntax.place_of(data, len(data))
        return Diagnosed(f"it stops at {place}, before its first complete entry", syntax.END_THE_DOCUMENT)
    place = syntax.place_of(data, fault.offset)
    return Diagnosed(f"it is not valid {'JSON' if is_json else 'XML'} at {place}: {fault.cause}", fault.fix)
