"""One process's share of one server's budget. Nothing here waits, locks or does I/O.

No process uses more slots than it has claimed in the database. It takes more only after it has committed the
larger claim, and has then seen that the others' claims leave them free. So of two that reach for the same
slots, at least one sees the other, and neither needs a lock.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from crawler.model import MINUTE
from crawler.policy.hosts import TURN_SECONDS
from crawler.policy.servers import ServerBudget, divide
from crawler.politeness.queries import Claim

# A share outlasts its last request by this long, so that a host's next feed finds it still there.
LINGER = 1.5
# A turn that is this close is waited for in the thread: by any feed, and by one that goes first.
SHORT_WAIT = 0.1
PRIORITY_WAIT = 1.0
# Feeds wait this long in a worker's memory. Beyond that they wait in the database, holding up nothing.
LONGEST_QUEUE = 2.5
LONGEST_DEFERRAL = 3 * MINUTE
# However high the rate, the feeds that wait for a free slot do not try more often than this.
SHORTEST_RETRY = 0.005
# Seconds for which a share that is as it should be is not compared with the others' claims again.
SETTLED_FOR = 0.4


@dataclass(slots=True)
class Queue:
    """The latest times that refused hosts were given: to wait in memory, and in the database."""

    last_retry_at: float = 0.0
    last_deferred_to: float = 0.0


@dataclass(slots=True)
class Share:
    server: str
    in_line_since: float
    needed_at: float
    # None until the database has been asked.
    budget: ServerBudget | None = None
    claim: Claim | None = None
    # How many slots it may use now, and how many it is due once the others have made way.
    slots: int = 0
    due_slots: int | None = None
    served_since: float = 0.0
    # When it was last found to be as it should be. None while it is changing.
    settled_at: float | None = None
    # It has been too small lately, so it asks for all that it can get.
    wants_more_until: float = 0.0
    in_flight: int = 0
    last_start: float = -inf
    not_before: float = 0.0
    # Threads that are waiting for a turn. They go before the feeds, which wait without one.
    waiting_threads: int = 0
    # Feeds that go first queue apart, so that a backlog of bulk work is never ahead of them.
    queue: Queue = field(default_factory=Queue)
    priority_queue: Queue = field(default_factory=Queue)

    def next_start(self, now: float) -> float:
        """When a request could start. Never, if that depends on something other than the time."""
        if not self.budget or not self.claim or now >= self.claim.expires_at or self.in_flight >= self.slots:
            return inf
        return max(self.paced_until, self.not_before, now)

    @property
    def paced_until(self) -> float:
        """Until when the last request has used up the share's rate."""
        if not self.budget:
            return self.last_start
        return self.last_start + self.budget.spacing * self.budget.concurrency / max(self.slots, 1)

    def start(self, at: float) -> None:
        self.in_flight += 1
        self.last_start = at

    def end(self, now: float) -> None:
        self.in_flight -= 1
        self.needed_at = max(self.needed_at, now)

    def ask_for_more(self, now: float) -> bool:
        """Returns whether the database has yet to hear of it."""
        is_news = self.wants_more_until < now
        self.wants_more_until = now + TURN_SECONDS
        return is_news

    def place_in_queue(self, now: float, feeds: int, *, goes_first: bool) -> float:
        """When a host that was refused should try again. Each gets its own time, at the server's pace."""
        queue = self.priority_queue if goes_first else self.queue
        step = max(self.budget.spacing if self.budget else 0, SHORTEST_RETRY)
        has_expired = not self.claim or now >= self.claim.expires_at
        retry_at = max(queue.last_retry_at + step, now + SHORT_WAIT / 2)
        if self.slots and not has_expired:
            retry_at = max(retry_at, min(self.paced_until, self.last_start + step))
        if retry_at <= now + LONGEST_QUEUE:
            queue.last_retry_at = retry_at
            self.needed_at = max(self.needed_at, retry_at)
            return retry_at
        deferred_to = max(queue.last_deferred_to + step * feeds, now + LONGEST_QUEUE + SHORT_WAIT)
        if deferred_to > now + LONGEST_DEFERRAL:
            return now + LONGEST_DEFERRAL * random.uniform(0.5, 1)
        queue.last_deferred_to = deferred_to
        return deferred_to

    def is_unused(self, now: float) -> bool:
        if self.in_flight or self.waiting_threads:
            return False
        if max(self.needed_at, self.last_start) > now + MINUTE:
            return True  # The clock has been set back, and the share's times would block the server.
        if now < self.needed_at + LINGER:
            return False
        return not self.slots or now >= self.paced_until

    def needs_settling(self, now: float) -> bool:
        """Most servers get one request, and their shares then linger at no cost to the database."""
        if self.settled_at is None:
            return True
        if now < self.settled_at + SETTLED_FOR:
            return False
        is_idle = not self.in_flight and not self.waiting_threads and self.needed_at < now - SETTLED_FOR
        is_modest = self.budget is not None and self.slots <= self.budget.first_slots
        return not (is_idle and is_modest and now >= self.paced_until)

    def next_claim(self, budget: ServerBudget, process: int, now: float, lasting: float) -> Claim | None:
        """What to tell the other processes, if they need telling."""
        wanted = budget.concurrency if now < self.wants_more_until else budget.first_slots
        slots = max(wanted if self.due_slots is None else self.due_slots, self.slots, self.in_flight)
        claim = self.claim
        is_same = claim and (claim.slots, claim.wanted, claim.in_line_since) == (
            slots,
            wanted,
            self.in_line_since,
        )
        if claim and is_same and claim.expires_at > now + lasting / 2:
            return None
        return Claim(self.server, process, slots, wanted, self.in_line_since, now + lasting)

    def keep_claim(self, claim: Claim, now: float) -> None:
        """The claim has been committed."""
        if self.claim and now >= self.claim.expires_at:
            self.slots = 0  # Others may have taken them meanwhile.
        self.claim = claim

    def settle(self, budget: ServerBudget, rivals: Sequence[Claim], now: float) -> bool:
        """Take what the rivals' claims leave of its due. Returns whether the share is now as it should be."""
        self.budget = budget
        is_settled = self._take_due(budget, rivals, now)
        self.settled_at = now if is_settled else None
        return is_settled

    def _take_due(self, budget: ServerBudget, rivals: Sequence[Claim], now: float) -> bool:
        assert self.claim
        if not rivals:
            self.due_slots = min(self.claim.wanted, budget.concurrency)
            self.slots = min(self.due_slots, self.claim.slots)
            return self.claim.slots == self.due_slots
        line = sorted([self.claim, *rivals], key=lambda claim: (claim.in_line_since, claim.process))
        position = line.index(self.claim)
        self.due_slots = divide(budget.concurrency, [claim.wanted for claim in line])[position]
        free = budget.concurrency - sum(rival.slots for rival in rivals)
        slots = min(self.due_slots, max(self.slots, min(self.claim.slots, free)))
        if slots and not self.slots:
            # The others may have just sent a request each.
            self.not_before = now + budget.spacing * max(position, 1)
            self.served_since = now
        if slots and len(line) > budget.concurrency and now > self.served_since + TURN_SECONDS:
            self.in_line_since = now  # There are more processes than slots, so they take turns.
        self.slots = slots
        return self.claim.slots == self.due_slots == slots
