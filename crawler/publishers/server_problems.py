"""What is wrong with the way a feed is served, and how to fix it."""

from collections.abc import Iterator

from crawler.fetch.messages import Response
from crawler.policy import urls, words
from crawler.policy.words import printable
from crawler.publishers.report import Problem

WORTH_COMPRESSING = 1024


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
