"""The tables of servers' budgets, and of the tickets in their lines."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from ipaddress import ip_network
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Double, Integer, Table, Text, delete, select

from crawler.model import HOUR, MINUTE
from crawler.policy.servers import BudgetTable, Network, ServerBudget
from crawler.store.copies import copy_of
from crawler.store.database import Database
from crawler.store.dialects import Transaction
from crawler.store.tables import key, metadata, required

# A counter that every change of a budget raises, so that processes can tell cheaply when their copy is stale.
BUDGETS_VERSION = "server_budgets"

server_budgets = Table(
    "server_budgets",
    metadata,
    key("network", Text),
    required("rate", Double),
    Column("concurrency", Integer),
)

# Times are by the database's clock, because machines whose clocks differ by seconds stand in one line.
server_tickets = Table(
    "server_tickets",
    metadata,
    key("server", Text),
    key("id", BigInteger),
    required("issued_at", Double),
    required("paced_until", Double),
    Column("open_until", Double),
    sqlite_with_rowid=False,
)


class Place(NamedTuple):
    """A ticket, as the other tickets of its server see it."""

    server: str
    id: int
    issued_at: float
    # Until when its requests use up the server's rate.
    paced_until: float
    # When it expires, if its process dies. None once it is closed.
    open_until: float | None


def set_budget(tx: Transaction, network: Network, rate: float, concurrency: int | None) -> None:
    tx.upsert(server_budgets, [{"network": str(network), "rate": rate, "concurrency": concurrency}])
    _note_change(tx)


def remove_budget(tx: Transaction, network: Network) -> bool:
    _note_change(tx)
    removal = delete(server_budgets).where(server_budgets.c.network == str(network))
    return tx.execute(removal.returning(server_budgets.c.network)).first() is not None


def _note_change(tx: Transaction) -> None:
    tx.counters[BUDGETS_VERSION] += 1
    # These were paced by the budget as it was, which may have been one request an hour.
    tx.execute(delete(server_tickets).where(server_tickets.c.open_until.is_(None)))


def budgets(tx: Transaction, default: ServerBudget) -> dict[Network, ServerBudget]:
    rows = tx.execute(select(server_budgets).order_by(server_budgets.c.network))
    return {
        ip_network(network): ServerBudget(rate, concurrency or default.concurrency)
        for network, rate, concurrency in rows
    }


def cached_budgets(db: Database, default: ServerBudget) -> Callable[[], BudgetTable]:
    return copy_of(db, lambda tx: BudgetTable(default, budgets(tx, default)), version=BUDGETS_VERSION)


def delete_abandoned_tickets(tx: Transaction, now: float) -> None:
    """`Lines.read` deletes a server's expired tickets, but only when that server is asked for again."""
    tx.execute(delete(server_tickets).where(server_tickets.c.paced_until < now - HOUR))


class Lines:
    """The servers' lines during one transaction. It takes and gives times by this machine's clock."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._ahead_by = tx.clock_offset()
        self._locked: set[str] = set()

    def try_to_lock(self, servers: Collection[str]) -> set[str]:
        """Only the holder of a server's lock may add to its line."""
        self._locked = self._tx.try_to_lock("servers", servers)
        return self._locked

    def read(self, servers: Collection[str]) -> defaultdict[str, list[Place]]:
        lines: defaultdict[str, list[Place]] = defaultdict(list)
        if not servers:
            return lines
        now = time.time()
        expired = []
        for row in self._tx.execute(
            select(server_tickets).where(self._tx.among(server_tickets.c.server, servers))
        ):
            place = _shifted(Place(*row), self._ahead_by)
            if place.open_until and place.open_until < now:
                place = place._replace(open_until=None)
            clock_went_back = place.issued_at > now + MINUTE
            if not clock_went_back and (place.open_until or place.paced_until > now):
                lines[place.server].append(place)
            elif place.server in self._locked:
                expired.append((place.server, place.id))
        self._delete(expired)
        return lines

    def add(self, places: Sequence[Place]) -> None:
        self._tx.insert(server_tickets, [_shifted(place, -self._ahead_by)._asdict() for place in places])

    def close(self, paced_until: Mapping[tuple[str, int], float]) -> None:
        """By server and id. A ticket stays in the line for as long as its last request uses up the rate."""
        now = time.time()
        self._delete([ticket for ticket, until in paced_until.items() if until <= now])
        rows = [
            {"server": server, "id": ticket_id, "paced_until": until - self._ahead_by, "open_until": None}
            for (server, ticket_id), until in paced_until.items()
            if until > now
        ]
        self._tx.update(server_tickets, rows)

    def _delete(self, tickets: Sequence[tuple[str, int]]) -> None:
        if tickets:
            servers, ids = zip(*tickets, strict=True)
            among = self._tx.among
            named = among(server_tickets.c.server, set(servers)) & among(server_tickets.c.id, ids)
            self._tx.execute(delete(server_tickets).where(named))


def _shifted(place: Place, seconds: float) -> Place:
    if not seconds:
        return place
    open_until = place.open_until and place.open_until + seconds
    return Place(place.server, place.id, place.issued_at + seconds, place.paced_until + seconds, open_until)
