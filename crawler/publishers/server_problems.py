"""What is wrong with the way a feed is served, and how to fix it."""

from collections.abc import Iterator

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response
from crawler.model import Outcome
from crawler.policy import urls, words
from crawler.policy.words import printable
from crawler.publishers.report import Problem

WORTH_COMPRESSING = 1024

_LET_US_IN = "Let this crawler past your firewall or bot protection, at least for the feed's path."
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


def failure(error: FetchError) -> Problem:
    fix = _FIXES.get(error.outcome, "Check that the server is up, and that no firewall drops our requests.")
    return Problem("error", error.outcome.value, f"The feed could not be read: {error}.", fix)


def of_answer(response: Response) -> Iterator[Problem]:
    if response.hops:
        statuses = ", ".join(str(status) for status, _ in response.hops)
        route = f"({statuses}) to {printable(urls.masked(response.url))}"
        if response.moved_to == response.url:
            fix = "Keep the redirect, and give the new address wherever you link to the feed."
            yield Problem("note", "moved", f"The feed has moved for good {route}", fix)
        else:
            fix = (
                "If the move is for good, answer with 301 or 308, and we will go straight to the new address."
            )
            yield Problem("warning", "temporary_redirect", f"Every check is redirected {route}", fix)

    size = response.body.size
    # A .gz file has no Content-Encoding, but is shorter than what it holds.
    as_sent = response.headers.get("content-length", str(size)) == str(size)
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "br", "deflate", "zstd")
    if size > WORTH_COMPRESSING and as_sent and not packed:
        message = f"The feed's {words.size(size)} are sent without compression."
        yield Problem(
            "warning", "no_compression", message, "Turn on gzip or Brotli for the feed's media type."
        )

    media_type = printable(response.headers.get("content-type", "").partition(";")[0].lower(), 80)
    if "xml" not in media_type and "json" not in media_type:
        message = f"The feed is served {'as ' + media_type if media_type else 'without a Content-Type'}."
        fix = "Send Content-Type: application/rss+xml, application/atom+xml or application/feed+json."
        yield Problem("note", "content_type", message, fix)


def of_validators(first: Response, again: Response | None) -> Iterator[Problem]:
    """`again` is the answer to a request that carried the first answer's validators, if there was one."""
    given = {name: value for name in ("ETag", "Last-Modified") if (value := first.headers.get(name))}
    if not given:
        message = "There is no ETag or Last-Modified header, so every check downloads the whole feed."
        fix = "Send either header, and answer 304 when a request brings its value back."
        yield Problem("warning", "validators_missing", message, fix)
    elif again is None or again.status not in (200, 304):
        message = "A second, conditional request failed, so we could not see whether you answer 304."
        yield Problem("note", "validators_untested", message, "Try again in a minute.")
    elif again.status == 304:
        return
    elif changed := [name for name, value in given.items() if again.headers.get(name) != value]:
        message = f"{' and '.join(changed)} changed between two requests in a row, so we got no 304."
        fix = "Derive them from the entries, not from the time of the request or the server that answers."
        yield Problem("warning", "validators_unstable", message, fix)
    else:
        message = f"We sent your {' and '.join(given)} back, and got the whole feed again."
        fix = "Answer 304 when If-None-Match or If-Modified-Since matches. A proxy may be dropping them."
        yield Problem("warning", "validators_ignored", message, fix)
