"""What a failing feed's server last said, kept for the operator. No API answer or event holds it."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import delete, select

from crawler.checking.attempt import Attempt
from crawler.fetch.messages import Response
from crawler.formats.decoding import decode
from crawler.model import Feed, LastAnswer
from crawler.policy.secrets import gains_secret
from crawler.policy.words import printable
from crawler.store import shapes
from crawler.store.dialects import Transaction
from crawler.store.shapes import JSON
from crawler.store.tables import last_answers
from crawler.store.views import rfc3339

BODY_BYTES = 2048
LONGEST_HEADER = 200
# They say who answered and why. Any other, such as `Set-Cookie` or `Location`, may hold a secret.
HARMLESS_HEADERS = (
    "content-type",
    "content-length",
    "content-encoding",
    "date",
    "server",
    "via",
    "retry-after",
    "cache-control",
    "age",
    "x-cache",
    "cf-ray",
    "cf-mitigated",
    "x-ratelimit-remaining",
    "x-ratelimit-reset",
)


def excerpt(feed: Feed, response: Response, body: bytes) -> LastAnswer:
    """For an answer that holds no feed."""
    headers = {
        name: printable(response.headers[name], LONGEST_HEADER)
        for name in HARMLESS_HEADERS
        if name in response.headers
    }
    # A members' page is not the operator's to read, and a feed's URL must not be a window on an intranet.
    if feed.private or gains_secret(feed.url, response.url) or response.may_be_internal:
        return _bare(response.status, headers)
    _, text = decode(body[:BODY_BYTES], headers.get("content-type"))
    lines = (printable(line, BODY_BYTES) for line in text.splitlines())
    return LastAnswer(response.status, headers, "\n".join(lines))


def _bare(status: int, headers: dict[str, str]) -> LastAnswer:
    return LastAnswer(status, {name: headers[name] for name in headers.keys() & {"content-type"}}, None)


def keep(tx: Transaction, attempts: Sequence[Attempt], now: float) -> None:
    """Store the answers of failed checks, and drop those of feeds that have recovered."""
    rows = [
        {
            "feed_id": attempt.feed.id,
            "at": now,
            "status": answer.status,
            "headers": json.dumps(answer.headers),
            "body": answer.body,
        }
        for attempt in attempts
        if (answer := attempt.answer.excerpt)
    ]
    tx.upsert(last_answers, rows)
    failed_before = (attempt for attempt in attempts if attempt.feed.health.failures)
    if recovered := [attempt.feed.id for attempt in failed_before if attempt.answer.outcome.succeeded]:
        tx.execute(delete(last_answers).where(tx.among(last_answers.c.feed_id, recovered)))


def shown(tx: Transaction, feed: shapes.Feed) -> JSON | None:
    """Its `at`, `status`, `headers` and `body`. It is an earlier check's if the last got no answer."""
    row = tx.execute(select(last_answers).where(last_answers.c.feed_id == feed["id"])).first()
    if row is None or not feed["failures"]:
        return None
    answer = LastAnswer(row.status, json.loads(row.headers), row.body)
    # The feed may have turned private since.
    return {
        "at": rfc3339(row.at),
        **asdict(_bare(answer.status, answer.headers) if feed["private"] else answer),
    }
