"""Conditional requests: which validators to send, and which to keep from an answer."""

import re

from crawler.model import DAY, Answer, Feed, Outcome, Validators
from crawler.policy.answers import http_date

# Some servers say 304 to everything, so every feed is read whole once in a while.
UNCONDITIONAL_EVERY = 30 * DAY

_COMPRESSED_ETAG = re.compile(r'((?:W/)?".*)-(?:gzip|br)"')


def conditional_headers(feed: Feed, now: float) -> dict[str, str]:
    if _needs_whole_document(feed, now):
        return {}
    headers = {}
    if etag := feed.validators.etag:
        headers["If-None-Match"] = both_forms_of(etag) if feed.validators.etag_in_both_forms else etag
    if feed.validators.last_modified:
        headers["If-Modified-Since"] = feed.validators.last_modified
    return headers


def both_forms_of(etag: str) -> str:
    """`"x-gzip", "x"` for `"x-gzip"`. A tag without such a suffix has only one form.

    Apache adds the suffix to what it compresses, and then recognises only the tag without it. But Varnish
    compares the whole header with its tag, so both forms cannot be sent to everyone.
    """
    compressed = _COMPRESSED_ETAG.fullmatch(etag)
    return f'{etag}, {compressed[1]}"' if compressed else etag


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
        validators.sent_hash = None
        validators.body_hash = None
        validators.contents_hash = None
        return
    if _was_not_recognised(validators, answer):
        validators.etag_in_both_forms = not validators.etag_in_both_forms
    validators.sent_hash = answer.sent_hash
    validators.body_hash = answer.body_hash
    validators.body_size = answer.size
    validators.contents_hash = answer.contents_hash
    validators.etag = answer.etag
    validators.last_modified = answer.last_modified
    validators.validators_for = answer.validators_for
    validators.read_at = now


def _was_not_recognised(validators: Validators, answer: Answer) -> bool:
    """Did a tag that has two forms come back with a whole document, where a 304 was due?"""
    is_same_tag = (answer.etag, answer.validators_for) == (validators.etag, validators.validators_for)
    return answer.was_conditional and is_same_tag and bool(_COMPRESSED_ETAG.fullmatch(answer.etag or ""))


def _needs_whole_document(feed: Feed, now: float) -> bool:
    if feed.merge.merge_target is not None:
        return True  # A merge compares whole documents.
    age = now - (feed.validators.read_at or 0)
    if age >= UNCONDITIONAL_EVERY:
        return True
    # A Last-Modified in the future would hide every change until that date.
    return age >= DAY and (http_date(feed.validators.last_modified) or 0) > now + DAY
