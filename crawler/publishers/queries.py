"""What the publishers' pages keep and look up."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Double, Integer, Table, Text, delete, func, select

from crawler.store.dialects import Transaction
from crawler.store.tables import checks, entries, key, metadata, optouts, required

# How often each visitor has used a public form in the current period.
form_uses = Table(
    "form_uses", metadata, key("visitor", Text), required("until", Double), required("uses", Integer)
)

# When a proof was last accepted for a domain. It outlives the choice, so that no proof is good twice.
proofs = Table("proofs", metadata, key("domain", Text), required("accepted_at", Double))


class Choice(NamedTuple):
    """What a publisher chose for a domain. With no minimum interval, it is an opt-out."""

    min_interval: int | None
    created_at: float


def count_use(tx: Transaction, visitor: str, now: float, period: float) -> tuple[int, float]:
    """The visitor's uses with this one, and when their period ends."""
    tx.execute(delete(form_uses).where(form_uses.c.until <= now))
    tx.insert(
        form_uses,
        [{"visitor": visitor, "until": now + period, "uses": 1}],
        "ON CONFLICT (visitor) DO UPDATE SET uses = form_uses.uses + 1",
    )
    row = tx.execute(select(form_uses).where(form_uses.c.visitor == visitor)).one()
    return row.uses, row.until


def choices(tx: Transaction, domains: Collection[str]) -> dict[str, Choice]:
    query = select(*optouts.c["domain", "min_interval", "created_at"])
    rows = tx.execute(query.where(tx.among(optouts.c.domain, domains)))
    return {row.domain: Choice(row.min_interval, row.created_at) for row in rows}


def count_entries_since(tx: Transaction, feed_id: int, since: float) -> int:
    query = select(func.count()).where(entries.c.feed_id == feed_id, entries.c.first_seen_at > since)
    return tx.execute(query).scalar() or 0


def last_proof(tx: Transaction, domain: str) -> float | None:
    return tx.execute(select(proofs.c.accepted_at).where(proofs.c.domain == domain)).scalar()


def record_proof(tx: Transaction, domain: str, now: float) -> None:
    tx.upsert(proofs, [{"domain": domain, "accepted_at": now}])


def checks_since(tx: Transaction, feed_id: int, since: float) -> Sequence[Any]:
    query = select(*checks.c["at", "outcome", "size", "created"])
    return tx.execute(query.where(checks.c.feed_id == feed_id, checks.c.at > since)).all()


def delays(tx: Transaction, feed_id: int, limit: int) -> list[float]:
    """Seconds from publication to being stored, for the newest entries published since we first looked."""
    query = select(entries.c.first_seen_at, entries.c.published_at).where(entries.c.feed_id == feed_id)
    first = tx.execute(query.order_by(entries.c.feed_id, entries.c.id).limit(1)).scalar() or 0
    newest = tx.execute(query.order_by(entries.c.feed_id.desc(), entries.c.id.desc()).limit(limit))
    # Dates are written in whole seconds.
    return [
        seen - published
        for seen, published in newest
        if seen > first and published and first // 1 <= published <= seen
    ]
