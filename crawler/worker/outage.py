"""Telling our own outage from the feeds' failures."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from crawler.checking.check import Attempt
from crawler.log import log
from crawler.model import Outcome

NETWORK = frozenset({Outcome.DNS, Outcome.CONNECT, Outcome.TLS, Outcome.CERTIFICATE, Outcome.TIMEOUT})
SEVERAL_HOSTS = 3
# How long a failure waits for a success that would show our network was up.
HOLD_SECONDS = 5.0
PROBE_EVERY = 3.0
# Every probe's target may really be dead, so after this long real checks are tried again.
LONGEST_REST = 60.0


@dataclass(slots=True)
class Verdict:
    counted: list[Attempt] = field(default_factory=list)
    pardoned: list[int] = field(default_factory=list)


class EgressWatch:
    """Holds an egress's network failures until it is known whose fault they are."""

    def __init__(self, egress: str, reaches: Callable[[str], bool]) -> None:
        self.held: list[Attempt] = []
        self.resting = False
        self._egress, self._reaches = egress, reaches
        self._witnesses: deque[str] = deque(maxlen=2)
        self._suspects: list[str] = []
        self._succeeded_at = self._rested_at = self._probed_at = 0.0
        self._in_doubt = False
        # Failures that came one at a time and were counted, with no success since.
        self._blamed: deque[Attempt] = deque(maxlen=1000)

    def holds(self, attempt: Attempt) -> bool:
        if attempt.answer.outcome.succeeded:
            self._witnesses.append(attempt.feed.url)
            self._succeeded_at = max(self._succeeded_at, attempt.started_at)
        elif attempt.answer.outcome in NETWORK:
            self.held.append(attempt)
            return True
        return False

    def judge(self, now: float, *, idle: bool) -> Verdict:
        """Let go of the failures that can be decided. Those that are neither held nor counted were ours."""
        verdict = Verdict([attempt for attempt in self.held if self._vouched_for(attempt)])
        self.held = [attempt for attempt in self.held if not self._vouched_for(attempt)]
        if self._succeeded_at > self._rested_at:
            self._in_doubt = False
        while self._blamed and self._vouched_for(self._blamed[0]):
            self._blamed.popleft()

        if self.resting:
            self.held.clear()
            self._rest(now)
        elif self.held and (idle or now - _ended(self.held[0]) >= HOLD_SECONDS):
            failed, self.held = self.held, []
            if self._is_outage(failed):
                log.warning("egress resting: it reaches no host", egress=self._egress)
                verdict.pardoned = [attempt.feed.id for attempt in self._blamed if not attempt.second_try]
                self._blamed.clear()
                self.resting = self._in_doubt = True
                self._rested_at = self._probed_at = now
            else:
                verdict.counted += failed
                self._blamed += failed
        return verdict

    def _vouched_for(self, attempt: Attempt) -> bool:
        return self._succeeded_at >= _ended(attempt)

    def _is_outage(self, failed: list[Attempt]) -> bool:
        feeds = [attempt.feed for attempt in (*self._blamed, *failed)]
        healthy = {feed.host: feed.url for feed in feeds if feed.succeeded_at and not feed.failures}
        if len(healthy) < SEVERAL_HOSTS and not self._in_doubt:
            return False
        self._suspects = list(healthy.values())[-SEVERAL_HOSTS:] or [failed[-1].feed.url, *self._suspects[:2]]
        if not self._probe():
            return True
        self._blamed.clear()
        self._in_doubt = False
        return False

    def _rest(self, now: float) -> None:
        if now - self._probed_at >= PROBE_EVERY:
            self._probed_at = now
            if self._probe() or now - self._rested_at >= LONGEST_REST:
                log.info("egress resumes", egress=self._egress)
                self.resting = False

    def _probe(self) -> bool:
        targets = {*self._witnesses, *self._suspects}
        with ThreadPoolExecutor(len(targets)) as pool:
            return any(pool.map(self._reaches, targets))


def _ended(attempt: Attempt) -> float:
    return attempt.started_at + attempt.seconds
