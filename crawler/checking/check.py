"""One attempt at one feed: fetch it, and parse what is new. Nothing is written here."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from crawler.checking.announcements import follow_announcement
from crawler.checking.attempt import Attempt
from crawler.checking.last_answers import excerpt
from crawler.checking.leads import Lead, alternative_to, first_lead, is_dead, next_lead
from crawler.checking.link_header import hub_links
from crawler.checking.refusals import bad_status
from crawler.checking.rereads import RereadBudget
from crawler.checking.way import Way
from crawler.entries.queries import load_snapshot
from crawler.fetch.errors import FetchError, OwnFault
from crawler.fetch.messages import Request, Response, feed_request, resource_key
from crawler.formats.decoding import is_packed
from crawler.formats.document import PARSER_VERSION, cut_document
from crawler.formats.errors import NotAFeed, TooLarge
from crawler.formats.guard import ParseLimiter
from crawler.log import log
from crawler.model import Answer, Feed, LastDocument, Outcome, Unavailable
from crawler.policy import answers, privacy, urls
from crawler.policy.hub_discovery import header_hash
from crawler.policy.secrets import gains_secret
from crawler.policy.validators import conditional_headers
from crawler.settings import Settings
from crawler.store.database import Database

Fetch = Callable[[Request], Response]

# The wall clock runs on while a machine sleeps, and the monotonic one does not.
SUSPEND_SECONDS = 5
# Seconds. Soon enough that a feed is checked within 90 s, even after a database call that had to time out.
RETRY_AFTER_OWN_FAULT = 30.0
# Stored hashes of bodies were made with it.
BODY_HASH_SEED = 1
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\x80-\xff]{1,2048}")

_rereads = RereadBudget()


def check(db: Database, settings: Settings, feed: Feed, fetch: Fetch, parse_limiter: ParseLimiter) -> Attempt:
    started_at, started = time.time(), time.monotonic()
    way = Way(feed, fetch)
    reread = feed.request.is_forced or _rereads.admits(feed)
    attempts: list[Attempt] = []

    def attempt_at(url: str, *, discover: bool = False) -> Attempt:
        # Waiting for memory while holding some could wait for ever.
        for earlier in attempts:
            parse_limiter.release(earlier.reserved_bytes)
            earlier.reserved_bytes = 0
        attempt = Attempt(feed, Answer(Outcome.OK), started_at)
        attempts.append(attempt)
        _Check(db, settings, attempt, way, parse_limiter, reread).try_address(url, discover=discover)
        return attempt

    attempt = attempt_at(feed.url, discover=feed.health.succeeded_at is None)
    if attempt.answer.outcome.succeeded and not feed.private:
        attempt = follow_announcement(attempt, attempt_at)
    attempt.reserved_bytes = attempts[-1].reserved_bytes
    attempt.seconds = time.monotonic() - started
    if not attempt.answer.outcome.succeeded:
        attempt.reading = None
        if attempt.answer.error:
            attempt.answer.error = privacy.without_secrets(attempt.answer.error, feed)
        if time.time() - started_at > attempt.seconds + SUSPEND_SECONDS:
            attempt.answer = Answer(Outcome.POSTPONED, "this machine was suspended")
    return attempt


def _own_fault(feed: Feed, error: Exception) -> Answer:
    """The answer for an error that the publisher is not to blame for."""
    if isinstance(error, OwnFault):
        return Answer(Outcome.POSTPONED, str(error), fault=error.fault, retry_after=RETRY_AFTER_OWN_FAULT)
    # Memory may be free again in a moment. If it is not, the feed backs off, and is checked alone.
    is_first_shortage = isinstance(error, MemoryError) and feed.request.postponed_until is None
    if isinstance(error, Unavailable | OSError) or is_first_shortage:
        log.warning("check postponed", feed_id=feed.id, error=str(error))
        return Answer(Outcome.POSTPONED, str(error), retry_after=RETRY_AFTER_OWN_FAULT)
    log.exception("check crashed", feed_id=feed.id)
    return Answer(Outcome.CRASHED, f"Feedwright failed while reading it ({type(error).__name__})")


@dataclass(slots=True)
class _Check:
    db: Database
    settings: Settings
    attempt: Attempt
    way: Way
    parse_limiter: ParseLimiter
    # A refresh was forced, or an older parser read the feed last: it is read even if it has not changed.
    reread: bool

    @property
    def _is_merging(self) -> bool:
        """A merge compares the whole document with the other feed's."""
        return self.attempt.feed.merge.merge_target is not None

    @property
    def _must_read_again(self) -> bool:
        return self.reread or self._is_merging

    def try_address(self, url: str, *, discover: bool) -> None:
        attempt = self.attempt
        visited_before = len(self.way.visited)
        try:
            self._follow(first_lead(url, discover=discover))
        except FetchError as error:
            attempt.answer.outcome, attempt.answer.error = error.outcome, str(error)
        except Exception as error:  # One poisonous feed must not cost its batch.
            attempt.answer = _own_fault(attempt.feed, error)
        attempt.answer.visited = self.way.visited[visited_before:]
        attempt.answer.must_queue, attempt.answer.resume_from = self.way.must_queue, self.way.resume_from

    def _follow(self, lead: Lead) -> None:
        feed, now = self.attempt.feed, self.attempt.started_at
        request = feed_request(self.settings, feed, lead.url)
        request.validators = {} if self.reread else conditional_headers(feed, now)
        request.validators_for = feed.validators.validators_for
        request.known_hash = None if self._must_read_again else feed.validators.sent_hash
        self.attempt.answer.excerpt = None  # Any excerpt is of the page that led here.
        response = self.way.fetch(request)
        headers = response.headers
        answer = self.attempt.answer = Answer(Outcome.OK, status=response.status, size=response.body.size)
        answer.host = urls.budget_host_of(response.url)
        answer.moved_to = lead.lasting_address(response)
        answer.discovered = lead.discovered
        answer.etag, answer.last_modified = _echoable(headers, "etag"), _echoable(headers, "last-modified")
        answer.was_conditional = bool(request.validators)
        answer.max_age = answers.max_age(headers)

        if response.status == 304 and feed.health.succeeded_at:
            answer.outcome = Outcome.NOT_MODIFIED
            return
        if not 200 <= response.status < 300:
            answer.retry_after = answers.retry_after(headers, time.time())
            body = response.body.take()
            answer.excerpt = excerpt(feed, response, body)
            raise bad_status(response, body)

        answer.validators_for, answer.sent_hash = resource_key(response.url), response.body.sent_hash
        if answer.sent_hash is not None and answer.sent_hash == request.known_hash:
            last = feed.validators
            answer.body_hash, answer.contents_hash = last.body_hash, last.contents_hash
            answer.size = last.body_size or 0
            response.body.take()
            return

        self.attempt.reserved_bytes += self.parse_limiter.reserve(response.body.size)
        body = response.body.take()
        if is_packed(body):  # However small it is, it may unpack to the largest size allowed.
            self.parse_limiter.release(self.attempt.reserved_bytes)
            self.attempt.reserved_bytes = self.parse_limiter.reserve(self.settings.max_feed_bytes)
        try:
            self._read(body, response)
            return
        except (NotAFeed, TooLarge) as error:
            answer.excerpt = excerpt(feed, response, body)
            with self.parse_limiter.timed():
                onward = next_lead(lead, response, body, error)
        del body
        self._release_memory()
        if onward.discovered and not lead.discovered:
            self._follow_first_that_works(onward)
        else:
            self._follow(onward)

    def _follow_first_that_works(self, best: Lead) -> None:
        """Try a page's feeds in turn. If all are dead, the check fails as the best one did."""
        lead: Lead | None = best
        failures: list[tuple[FetchError, Answer]] = []
        way_to_page = self.way.visited
        while lead:
            self.way.visited = way_to_page  # The feed owes nothing to the hosts of the dead ones.
            self.attempt.answer = Answer(Outcome.OK)
            try:
                return self._follow(lead)
            except FetchError as error:
                if not is_dead(error.outcome, self.attempt.answer.status):
                    raise
                failures.append((error, self.attempt.answer))
            self._release_memory()
            lead = alternative_to(lead)
        failure, self.attempt.answer = failures[0]
        raise failure

    def _release_memory(self) -> None:
        self.parse_limiter.release(self.attempt.reserved_bytes)
        self.attempt.reserved_bytes = 0

    def _read(self, body: bytes, response: Response) -> None:
        attempt, feed, answer = self.attempt, self.attempt.feed, self.attempt.answer
        url = urls.without_credentials(response.url)
        answer.body_hash = xxh3_64_intdigest(body, BODY_HASH_SEED) >> 1
        answer.contents_hash = feed.validators.contents_hash
        attempt.header_links = hub_links(response.headers.get("link", ""), url)
        # The header's hubs hide the document's, which are needed again when the header changes.
        needs_head = header_hash(attempt.header_links) != feed.push.link_header_hash
        may_stop_early = not (needs_head or self._must_read_again)
        if answer.body_hash == feed.validators.body_hash and may_stop_early:
            return

        with self.parse_limiter.timed():
            document = cut_document(
                body,
                url,
                private=feed.private or gains_secret(feed.url, url),
                content_type=response.headers.get("content-type"),
                max_entries=self.settings.max_entries,
                max_bytes=self.settings.max_feed_bytes,
            )
        answer.contents_hash, answer.complete = document.contents_hash, response.body.complete
        if answer.contents_hash == feed.validators.contents_hash and may_stop_early:
            return

        if feed.health.succeeded_at:
            with self.db.read() as tx:
                attempt.previous = load_snapshot(tx, feed.id)
        # What another parser made of the feed says nothing of what this one will.
        previous = None if self._is_merging or feed.request.is_forced else attempt.previous
        seen = previous.slices if previous and previous.parser == PARSER_VERSION else ()
        last = feed.document if feed.document.parser == PARSER_VERSION else LastDocument()
        with self.parse_limiter.timed():
            attempt.reading = document.read(
                skip=seen,
                known_head=None if needs_head or feed.request.is_forced else last.head_hash,
                known_inherited=last.inherited_hash,
            )
        answer.complete &= attempt.reading.complete


def _echoable(headers: Mapping[str, str], name: str) -> str | None:
    value = headers.get(name)
    return value if value and _HEADER_VALUE.fullmatch(value) else None
