"""The tables of servers' budgets, and of the processes' claims on them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from ipaddress import ip_network
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Double, Integer, Table, Text, delete, select

from crawler.policy.servers import Network, ServerBudget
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

# A row lasts only while a process is using the server.
server_claims = Table(
    "server_claims",
    metadata,
    key("server", Text),
    key("process", BigInteger),
    required("slots", Integer),
    required("wanted", Integer),
    required("in_line_since", Double),
    required("expires_at", Double),
    sqlite_with_rowid=False,
)


class Claim(NamedTuple):
    server: str
    process: int
    # The most that the process may be using, and how many it would like.
    slots: int
    wanted: int
    in_line_since: float
    expires_at: float


def set_budget(tx: Transaction, network: Network, rate: float, concurrency: int | None) -> None:
    tx.upsert(server_budgets, [{"network": str(network), "rate": rate, "concurrency": concurrency}])
    tx.counters[BUDGETS_VERSION] += 1


def remove_budget(tx: Transaction, network: Network) -> bool:
    tx.counters[BUDGETS_VERSION] += 1
    removal = delete(server_budgets).where(server_budgets.c.network == str(network))
    return tx.execute(removal.returning(server_budgets.c.network)).first() is not None


def budgets(tx: Transaction, default: ServerBudget) -> dict[Network, ServerBudget]:
    rows = tx.execute(select(server_budgets).order_by(server_budgets.c.network))
    return {
        ip_network(network): ServerBudget(rate, concurrency or default.concurrency)
        for network, rate, concurrency in rows
    }


def save_claims(tx: Transaction, claims: Sequence[Claim]) -> None:
    tx.upsert(server_claims, [claim._asdict() for claim in claims])


def drop_claims(tx: Transaction, process: int, servers: Collection[str]) -> None:
    if servers:
        ours = server_claims.c.process == process
        tx.execute(delete(server_claims).where(tx.among(server_claims.c.server, servers), ours))


def drop_claims_expired_before(tx: Transaction, moment: float) -> None:
    tx.execute(delete(server_claims).where(server_claims.c.expires_at < moment))


def rival_claims(
    tx: Transaction, process: int, servers: Collection[str], now: float
) -> dict[str, list[Claim]]:
    """Other processes' claims on these servers."""
    query = select(server_claims).where(
        tx.among(server_claims.c.server, servers),
        server_claims.c.process != process,
        server_claims.c.expires_at > now,
    )
    rivals = defaultdict(list)
    for row in tx.execute(query):
        rivals[row.server].append(Claim(*row))
    return rivals
