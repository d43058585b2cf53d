"""Keeping to each server's budget across the cluster.

Only a name lookup tells which server a request goes to, so no lease can hold a server. Instead, requests
stand in one line for each server, in the database. A *ticket* is a place in that line. It is good for a few
requests, one at a time, and lets them start once

- the tickets ahead of it have had their part of the server's rate, and
- fewer of those tickets are still open than the server takes requests at a time.

A process issues and closes all its tickets together, so one transaction serves every check that is under way.
"""

import random
import secrets
import threading
import time
from dataclasses import dataclass, field
from enum import Enum, auto

from cachetools import LRUCache

from crawler.log import log
from crawler.model import MINUTE, Unavailable
from crawler.policy.hosts import TURN_SECONDS
from crawler.policy.servers import ServerBudget, server_at
from crawler.politeness import queries
from crawler.politeness.queries import Place
from crawler.store.database import Database

# Seconds between a process's transactions, while it has tickets to issue, admit or close.
ROUND = 0.1
# Each ticket's server takes a lock in PostgreSQL, which has room for only a few thousand.
MOST_TICKETS_A_ROUND = 500
# A feed takes a ticket only if its time is this few seconds off. Otherwise it waits in the database, where it
# holds up nothing. Other requests may wait longer for a ticket's time, and so they go before the feeds.
FEEDS_WAIT = 2.0
# Nor does a feed join a line that has this many open tickets for each request that the server takes at once.
LONGEST_LINE = 5
LONGEST_DEFERRAL = 3 * MINUTE
# A ticket starts requests for this many seconds after its time. That bounds what a dead process holds up.
GOOD_FOR = 2 * TURN_SECONDS
_NOT_YET_KNOWN = ServerBudget(rate=1, concurrency=1)


class Stage(Enum):
    ASKED = auto()
    REFUSED = auto()  # The line is too long.
    IN_LINE = auto()
    ADMITTED = auto()


@dataclass(slots=True)
class _Pace:
    """What a process remembers of a server between tickets."""

    next_start: float = 0.0
    last_deferred_to: float = 0.0


@dataclass(slots=True, eq=False)
class Ticket:
    server: str
    requests: int
    # It is refused if its time would be more than this many seconds off.
    patience: float
    stage: Stage = Stage.ASKED
    id: int = 0
    # When its next request may start. If it was refused: when to ask again.
    next_start: float = field(default_factory=time.time)
    good_until: float = float("inf")
    budget: ServerBudget = _NOT_YET_KNOWN
    # The ids of the tickets that were ahead of it, and are still open.
    ahead: set[int] = field(default_factory=set)
    pace: _Pace = field(default_factory=_Pace)

    def is_good_for(self, server: str, now: float) -> bool:
        return self.server == server and self.requests > 0 and now < self.good_until

    @property
    def look_again_at(self) -> float:
        """The further back it stands, the less often its holder looks whether it has been admitted."""
        return max(self.next_start, time.time() + ROUND * max(len(self.ahead) / self.budget.concurrency, 1))


class ServerBudgets:
    """A process's tickets."""

    def __init__(self, db: Database, default: ServerBudget, fetch_timeout: float) -> None:
        self._db = db
        self._budgets = queries.cached_budgets(db, default)
        self._fetch_timeout = fetch_timeout
        self._tickets: set[Ticket] = set()
        self._closed: list[Ticket] = []
        self._paces: LRUCache[str, _Pace] = LRUCache(10 * MOST_TICKETS_A_ROUND)
        self._lock = threading.Lock()
        self._settling = threading.Lock()
        self._settled_at = -ROUND

    def ask(self, server: str, requests: int, patience: float) -> Ticket:
        """`settle` decides on the ticket, and `close` must follow."""
        ticket = Ticket(server, requests, patience)
        with self._lock:
            self._tickets.add(ticket)
        return ticket

    def close(self, ticket: Ticket) -> None:
        with self._lock:
            if ticket in self._tickets:
                self._tickets.remove(ticket)
                self._closed.append(ticket)

    def close_all(self) -> None:
        """For a process that is stopping, so that no other waits for its tickets to expire."""
        with self._lock:
            self._closed += self._tickets
            self._tickets.clear()
        self.settle()

    def start_request(self, ticket: Ticket) -> float:
        """When it starts. Tickets that were held up, and are now all due, still keep the server's pace."""
        with self._lock:
            start_at = max(ticket.next_start, ticket.pace.next_start, time.time())
            ticket.next_start = ticket.pace.next_start = start_at + ticket.budget.spacing
            ticket.requests -= 1
        return start_at

    def settle_if_due(self) -> None:
        """For the checks, which are many, and would rather share a later transaction than wait for one."""
        if time.monotonic() - self._settled_at >= ROUND and not self._settling.locked():
            self.settle()

    def settle(self) -> None:
        """Close, issue and admit tickets. If the database is unavailable, they stay as they are."""
        called_at = time.monotonic()
        with self._settling:
            if self._settled_at > called_at:
                return  # Another thread began a round after this call, which has served it too.
            began_at = time.monotonic()
            with self._lock:
                closed = [
                    ticket for ticket in self._closed if ticket.stage in (Stage.IN_LINE, Stage.ADMITTED)
                ]
                self._closed.clear()
                asked = [ticket for ticket in self._tickets if ticket.stage is Stage.ASKED]
                in_line = [ticket for ticket in self._tickets if ticket.stage is Stage.IN_LINE]
            if not closed and not asked and not in_line:
                return
            self._settled_at = began_at
            asked.sort(key=lambda ticket: (-ticket.patience, ticket.next_start))
            try:
                self._round(closed, asked[:MOST_TICKETS_A_ROUND], in_line)
            except Unavailable as error:
                log.warning("cannot keep servers' budgets", error=str(error))
                with self._lock:
                    self._closed += closed

    def _round(self, closed: list[Ticket], asked: list[Ticket], in_line: list[Ticket]) -> None:
        budgets = self._budgets()
        with self._db.write() as tx:
            lines = queries.Lines(tx)
            lines.close({(ticket.server, ticket.id): ticket.next_start for ticket in closed})
            # A server that another process has locked just now is left for the next round.
            locked = lines.try_to_lock({ticket.server for ticket in asked})
            places = lines.read(locked | {ticket.server for ticket in in_line})
            issued = [
                (ticket, self._issue(ticket, budgets.budget_of(ticket.server), places[ticket.server]))
                for ticket in asked
                if ticket.server in locked
            ]
            lines.add([place for _, place in issued if place])
        # Only now that they are committed may their holders use them.
        for ticket, place in issued:
            ticket.stage = Stage.IN_LINE if place else Stage.REFUSED
            if place:
                in_line.append(ticket)
        for ticket in in_line:
            if ticket.ahead:
                ticket.ahead &= {place.id for place in places[ticket.server] if place.open_until}
            if len(ticket.ahead) < ticket.budget.concurrency:
                ticket.stage = Stage.ADMITTED

    def _issue(self, ticket: Ticket, budget: ServerBudget, line: list[Place]) -> Place | None:
        """Put a ticket at the end of its server's line. None if that is too long."""
        now = time.time()
        ticket.budget = budget
        ticket.next_start = now
        # A new id, because a commit that seemed to fail may have stored the last one.
        ticket.id = secrets.randbits(52)
        if line:
            ticket.pace = self._paces.setdefault(ticket.server, ticket.pace)
            ticket.ahead = {place.id for place in line if place.open_until}
            ticket.next_start = max(now, *(place.paced_until for place in line))
        else:
            self._paces[ticket.server] = ticket.pace
            ticket.requests += 1  # Nobody is waiting, and a redirect then needs no ticket of its own.
        ticket.requests = min(ticket.requests, max(int(TURN_SECONDS / budget.spacing), 1))
        is_crowded = ticket.patience <= FEEDS_WAIT and len(ticket.ahead) >= LONGEST_LINE * budget.concurrency
        if is_crowded or ticket.next_start > now + ticket.patience:
            ticket.next_start = _time_to_ask_again(ticket, now)
            return None
        ticket.good_until = ticket.next_start + GOOD_FOR
        paced_until = ticket.next_start + ticket.requests * budget.spacing
        line.append(
            Place(ticket.server, ticket.id, now, paced_until, ticket.good_until + self._fetch_timeout)
        )
        return line[-1]


def _time_to_ask_again(refused: Ticket, now: float) -> float:
    """Each refused feed gets a time of its own, at the server's pace, or they would all return together."""
    soonest = max(refused.next_start - refused.patience / 2, now + 1)
    if refused.patience > FEEDS_WAIT:
        return soonest
    deferred_to = max(soonest, refused.pace.last_deferred_to + refused.requests * refused.budget.spacing)
    if deferred_to > now + LONGEST_DEFERRAL:
        return now + LONGEST_DEFERRAL * random.uniform(0.5, 1)
    refused.pace.last_deferred_to = deferred_to
    return deferred_to


class TicketHolder:
    """Makes requests one after another, and holds one ticket at most, so that it never waits for itself."""

    def __init__(self, servers: ServerBudgets) -> None:
        self._servers = servers
        self._ticket: Ticket | None = None

    def ticket_for(self, address: str, requests: int, patience: float) -> Ticket:
        """The ticket that it holds, if that is still good for this server, or else a new one."""
        server = server_at(address)
        if self._ticket is None or not self._ticket.is_good_for(server, time.time()):
            self.close()
            self._ticket = self._servers.ask(server, requests, patience)
        return self._ticket

    def close(self) -> None:
        if self._ticket:
            self._servers.close(self._ticket)
            self._ticket = None

    def wait_for_turn(self, address: str, patience: float) -> bool:
        """Wait in this thread until a request may start. False if its turn does not come in time."""
        ticket = self.ticket_for(address, 1, patience)
        give_up_at = time.monotonic() + patience
        if ticket.stage is Stage.ASKED:
            self._servers.settle()
        while ticket.stage is not Stage.ADMITTED:
            if ticket.stage is Stage.REFUSED or time.monotonic() >= give_up_at:
                self.close()
                return False
            time.sleep(ROUND / 2)
            self._servers.settle_if_due()
            if time.time() >= ticket.good_until:
                ticket = self.ticket_for(address, 1, patience)
        wait = self._servers.start_request(ticket) - time.time()
        if wait > 0:
            time.sleep(wait)
        return True
