"""What one process writes and reads in the database to share servers' budgets with the others."""

import secrets
import time
from collections.abc import Sequence

from crawler.model import HOUR, MINUTE
from crawler.policy.servers import BudgetTable, default_budget
from crawler.politeness import queries
from crawler.politeness.queries import Claim
from crawler.politeness.shares import Share
from crawler.settings import Settings
from crawler.store.database import Database

# A process that dies keeps its slots for this long at most.
CLAIM_SECONDS = 15.0
BUDGETS_STALE_AFTER = 1.0
SWEEP_EVERY = 10 * MINUTE


class Claims:
    def __init__(self, db: Database, settings: Settings) -> None:
        self.process = secrets.randbits(52)
        self.lasting = min(CLAIM_SECONDS, settings.lease_seconds)
        self._db = db
        self._default = default_budget(settings.host_rate, settings.host_concurrency)
        self._table = BudgetTable(self._default, {})
        self._table_version = 0
        self._table_checked_at = -BUDGETS_STALE_AFTER
        self._swept_at: float = -SWEEP_EVERY

    def budget_table(self) -> BudgetTable:
        if time.monotonic() - self._table_checked_at >= BUDGETS_STALE_AFTER:
            with self._db.read() as tx:
                version = tx.counter(queries.BUDGETS_VERSION)
                if version != self._table_version:
                    self._table = BudgetTable(self._default, queries.budgets(tx, self._default))
                    self._table_version = version
            self._table_checked_at = time.monotonic()
        return self._table

    def save(self, claims: Sequence[Claim], given_up: Sequence[str]) -> None:
        if not claims and not given_up:
            return
        with self._db.write() as tx:
            queries.drop_claims(tx, self.process, given_up)
            queries.save_claims(tx, claims)
            if time.monotonic() - self._swept_at >= SWEEP_EVERY:
                # Those of processes that have ended. No live process is still writing any so old.
                queries.drop_claims_expired_before(tx, time.time() - HOUR)
                self._swept_at = time.monotonic()

    def cut_short(self, shares: Sequence[Share]) -> None:
        """Let each claim last only as long as the rate that its last request has used."""
        now = time.time()
        claims = [share.claim._replace(expires_at=share.paced_until) for share in shares if share.claim]
        self.save(
            [claim for claim in claims if claim.expires_at > now],
            given_up=[claim.server for claim in claims if claim.expires_at <= now],
        )

    def rivals(self, servers: Sequence[str]) -> dict[str, list[Claim]]:
        if not servers:
            return {}
        with self._db.read() as tx:
            return queries.rival_claims(tx, self.process, servers, time.time())
