"""Conditional requests: which validators to send, and which to keep from an answer."""

from crawler.model import DAY, Answer, Feed, Outcome, Validators
from crawler.policy.answers import http_date

# Some servers say 304 to everything, so every feed is read whole once in a while.
UNCONDITIONAL_EVERY = 30 * DAY


def conditional_headers(feed: Feed, now: float) -> dict[str, str]:
    if _needs_whole_document(feed, now):
        return {}
    headers = {}
    if feed.validators.etag:
        headers["If-None-Match"] = feed.validators.etag
    if feed.validators.last_modified:
        headers["If-Modified-Since"] = feed.validators.last_modified
    return headers


def keep_validators(validators: Validators, answer: Answer, now: float) -> None:
    """Remember what a successful answer gives the next check to compare with."""
    if answer.outcome is Outcome.NOT_MODIFIED:
        validators.etag = answer.etag or validators.etag
        validators.last_modified = answer.last_modified or validators.last_modified
        validators.max_age = answer.max_age or validators.max_age
        return
    validators.max_age = answer.max_age
    if not answer.complete:
        # With the validators of a document that was cut short, the rest of it would never be sent.
        validators.body_hash = None
        validators.contents_hash = None
        return
    validators.body_hash = answer.body_hash
    validators.contents_hash = answer.contents_hash
    validators.etag = answer.etag
    validators.last_modified = answer.last_modified
    validators.validators_for = answer.validators_for
    validators.read_at = now


def _needs_whole_document(feed: Feed, now: float) -> bool:
    if feed.merge.merge_target is not None:
        return True  # A merge compares whole documents.
    age = now - (feed.validators.read_at or 0)
    if age >= UNCONDITIONAL_EVERY:
        return True
    # A Last-Modified in the future would hide every change until that date.
    return age >= DAY and (http_date(feed.validators.last_modified) or 0) > now + DAY
