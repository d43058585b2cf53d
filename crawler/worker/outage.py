"""Telling our own outage from the feeds' failures.

When our network is down, every fetch fails as if its host were. Counting that against the feeds would back
them all off. So a network failure is stored only once there is reason to think that it was the feed's.
"""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

from crawler.checking.attempt import Attempt
from crawler.fetch.proxies import GATEWAY_STATUSES
from crawler.log import log
from crawler.model import Answer, Outcome
from crawler.scheduling.troubles import Cause, Troubles
from crawler.settings import Egress
from crawler.threads import Pool

NETWORK_FAILURES = frozenset(
    {Outcome.DNS, Outcome.CONNECT, Outcome.TLS, Outcome.CERTIFICATE, Outcome.TIMEOUT}
)
# A certificate that fails for these reasons would fail whichever roots were trusted.
_NOT_FOR_LACK_OF_ROOTS = re.compile("expired|not yet valid|mismatch")
# When this many healthy hosts fail with no success in between, we suspect our own network.
SEVERAL_HOSTS = 3
# How long a failure waits for a success that would show our network was up.
HOLD_SECONDS = 5.0
PROBE_EVERY = 3.0
# Every probe's target may really be dead, so after this long real checks are tried again.
LONGEST_REST = 60.0


@dataclass(slots=True)
class Verdict:
    # Attempts to store as their feeds' failures.
    failures: list[Attempt] = field(default_factory=list)
    # The ids of feeds whose failure was stored earlier, and has turned out to be our outage.
    wrongly_blamed: list[int] = field(default_factory=list)


class OutageDetector:
    """Holds one egress's network failures until it is known whose fault they are.

    During an outage the egress is "resting": it takes no work, and probes until a host can be reached.
    """

    def __init__(
        self, egress: Egress, reaches: Callable[[str], bool], troubles: Troubles, *, own_roots: bool = False
    ) -> None:
        """`own_roots`: the operator has replaced the trusted roots, and may have got them wrong."""
        self.undecided: list[Attempt] = []
        self.resting = False
        self._egress = egress
        self._reaches = reaches
        self._troubles = troubles
        self._own_roots = own_roots
        self._probes = Pool("probe", 2 * SEVERAL_HOSTS)
        # Whether the failures in question are all of certificates. Plain HTTP then proves nothing.
        self._doubts_roots = False
        # What a probe tries: the last URLs that worked, and a few that have just failed.
        self._working_urls: deque[str] = deque(maxlen=2)
        self._failed_urls: list[str] = []
        self._succeeded_at = 0.0
        self._verified_at = 0.0
        self._rested_at = 0.0
        self._probed_at = 0.0
        # From an outage until the next success, a single failure is reason enough to probe.
        self._recovering = False
        # Failures that were stored with no success since. They may yet prove to be the start of an outage.
        self._blamed: deque[Attempt] = deque(maxlen=1000)

    def observe(self, attempt: Attempt) -> None:
        """Take in every attempt. A network failure is kept, and `decide` returns it if it counts."""
        if attempt.answer.outcome.succeeded:
            self._working_urls.append(attempt.feed.url)
            self._succeeded_at = max(self._succeeded_at, attempt.started_at)
            if _is_secure(attempt.feed.url):
                self._verified_at = max(self._verified_at, attempt.started_at)
        elif self.may_be_ours(attempt):
            self.undecided.append(attempt)

    def may_be_ours(self, attempt: Attempt) -> bool:
        answer = attempt.answer
        if self._egress.proxy and answer.outcome is Outcome.SERVER_ERROR:
            # Outside a tunnel, a proxy that can reach no site answers in their place.
            return answer.status in GATEWAY_STATUSES and not _is_secure(attempt.feed.url)
        return answer.outcome in NETWORK_FAILURES

    def decide(self, now: float, *, idle: bool) -> Verdict:
        """Judge the held failures whose cause is known by now. Ours are dropped, so their feeds stay due."""
        verdict = Verdict([attempt for attempt in self.undecided if self._succeeded_since(attempt)])
        self.undecided = [attempt for attempt in self.undecided if not self._succeeded_since(attempt)]
        if (self._verified_at if self._doubts_roots else self._succeeded_at) > self._rested_at:
            self._recovering = False
        while self._blamed and self._succeeded_since(self._blamed[0]):
            self._blamed.popleft()

        if self.resting:
            self.undecided.clear()
            self._resume_if_reachable(now)
        elif self.undecided and (idle or now - _ended_at(self.undecided[0]) >= HOLD_SECONDS):
            failed = self.undecided
            self.undecided = []
            if self._probe_shows_outage(failed):
                # An attempt that led to a second try was never counted as its feed's failure.
                verdict.wrongly_blamed = [each.feed.id for each in self._blamed if not each.second_try]
                self._start_resting(now)
            else:
                verdict.failures += failed
                self._blamed += failed
        return verdict

    def _succeeded_since(self, attempt: Attempt) -> bool:
        if attempt.answer.outcome is Outcome.CERTIFICATE:
            return self._verified_at >= _ended_at(attempt)
        return self._succeeded_at >= _ended_at(attempt)

    def _probe_shows_outage(self, failed: list[Attempt]) -> bool:
        """Probes only if the failures are suspicious: a feed that was failing already says nothing of us."""
        attempts = [*self._blamed, *failed]
        self._doubts_roots = all(each.answer.outcome is Outcome.CERTIFICATE for each in failed)
        healthy = {each.feed.host: each.feed.url for each in attempts if self._was_expected_to_work(each)}
        if len(healthy) < SEVERAL_HOSTS and not self._recovering:
            return False
        if healthy:
            self._failed_urls = list(healthy.values())[-SEVERAL_HOSTS:]
        else:
            self._failed_urls = [failed[-1].feed.url, *self._failed_urls][:SEVERAL_HOSTS]
        if not self._reaches_any_host():
            return True
        self._blamed.clear()
        self._recovering = False
        return False

    def _was_expected_to_work(self, attempt: Attempt) -> bool:
        health = attempt.feed.health
        if health.failures:
            return False
        # A new feed may be dead. But until some certificate verifies, the roots are the likelier cause.
        has_unproven_roots = self._own_roots and not self._verified_at
        return bool(health.succeeded_at) or (has_unproven_roots and _may_lack_a_root(attempt.answer))

    def _start_resting(self, now: float) -> None:
        self._blamed.clear()
        self.resting = True
        self._recovering = True
        self._rested_at = now
        self._probed_at = now
        if self._doubts_roots:
            cause, detail = Cause.CERTIFICATES, "can verify no host's certificate"
        else:
            cause, detail = Cause.NETWORK, "can reach no host"
        self._troubles.report(cause, detail, egress=self._egress.name, rests=inf)

    def _resume_if_reachable(self, now: float) -> None:
        if now - self._probed_at < PROBE_EVERY:
            return
        self._probed_at = now
        if self._reaches_any_host() or now - self._rested_at >= LONGEST_REST:
            log.info("egress resumes", egress=self._egress.name)
            self.resting = False
            for cause in (Cause.NETWORK, Cause.CERTIFICATES):
                self._troubles.clear(cause, self._egress.name)

    def _reaches_any_host(self) -> bool:
        targets = {*self._working_urls, *self._failed_urls}
        if self._doubts_roots:
            targets = set(filter(_is_secure, targets))
        return any(self._probes.map(self._reaches, targets))


def _may_lack_a_root(answer: Answer) -> bool:
    return answer.outcome is Outcome.CERTIFICATE and not _NOT_FOR_LACK_OF_ROOTS.search(answer.error or "")


def _is_secure(url: str) -> bool:
    return url.startswith("https:")


def _ended_at(attempt: Attempt) -> float:
    return attempt.started_at + attempt.seconds
