"""Keeping to each server's budget across the cluster.

A request asks only this process's share of the budget, in memory. One thread claims, adjusts and gives up all
the process's shares together, so a round trip to the database serves every check that is under way.
"""

import atexit
import threading
import time
from contextlib import suppress

from crawler.log import log
from crawler.model import Unavailable
from crawler.policy.servers import server_at
from crawler.politeness.claims import Claims
from crawler.politeness.shares import PRIORITY_WAIT, SHORT_WAIT, Share
from crawler.settings import Settings
from crawler.store.database import Database

# Seconds between rounds with the database: while a share is changing, and otherwise.
BUSY_ROUND = 0.1
QUIET_ROUND = 0.5


class _Reservation(threading.local):
    """A turn that was taken for this thread's next request."""

    share: Share | None = None


class ServerBudgets:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._claims = Claims(db, settings)
        self._shares: dict[str, Share] = {}
        self._changed = threading.Condition(threading.Lock())
        self._reservation = _Reservation()
        self._round_wanted = threading.Event()
        self._one_round_at_a_time = threading.Lock()
        self._is_running = False
        # The longest that a new share had to wait in the last round that had one.
        self._claim_seconds = 0.0

    def reserve(self, address: str, feeds: int, *, goes_first: bool = False) -> float | None:
        """Take a turn for this thread's next request, or else say when to ask again.

        `feeds` is how many the host has waiting. A feed that `goes_first` may take a turn that is further
        off, and so gets it before the others can. After None, call `cancel_reservation` when done, in case
        no request was made.
        """
        now = time.time()
        with self._changed:
            share = self._share_of(address, now)
            if share.budget is None:
                # The longer that the database takes, the less often we look.
                waited = now - share.in_line_since
                return now + min(max(self._claim_seconds - waited, waited / 2, BUSY_ROUND / 2), 1)
            start_at = share.next_start(now)
            if goes_first:
                is_refused = start_at > now + PRIORITY_WAIT
            else:
                is_refused = start_at > now + SHORT_WAIT or share.waiting_threads > 0
            if is_refused:
                self._ask_for_more(share, now)
                return share.place_in_queue(now, feeds, goes_first=goes_first)
            share.start(start_at)
        self._reservation.share = share
        if start_at > now:
            time.sleep(start_at - now)
        return None

    def cancel_reservation(self) -> None:
        if share := self._reservation.share:
            self._reservation.share = None
            self.end_request(share)

    def start_request(self, address: str, patience: float) -> Share | None:
        """Wait for a turn, which `end_request` must follow. None if it does not come in time."""
        reserved = self._reservation.share
        if reserved and reserved.server == server_at(address):
            self._reservation.share = None
            return reserved
        self.cancel_reservation()
        give_up_at = time.time() + patience
        with self._changed:
            share = self._share_of(address, time.time())
            share.waiting_threads += 1
            try:
                return share if self._wait_for_turn(share, give_up_at) else None
            finally:
                share.waiting_threads -= 1

    def end_request(self, share: Share) -> None:
        with self._changed:
            share.end(time.time())
            if share.waiting_threads:
                self._changed.notify_all()

    def hand_back(self) -> None:
        """Give up the shares that are not in use, so that no other process waits for them to expire."""
        with self._one_round_at_a_time:
            with self._changed:
                idle = [
                    share for share in self._shares.values() if not share.in_flight + share.waiting_threads
                ]
                for share in idle:
                    del self._shares[share.server]
            with suppress(Unavailable):
                self._claims.cut_short(idle)

    def _wait_for_turn(self, share: Share, give_up_at: float) -> bool:
        while (start_at := share.next_start(now := time.time())) > now:
            if now >= give_up_at:
                return False
            if share.budget:
                self._ask_for_more(share, now)
            self._changed.wait(min(start_at, give_up_at, now + 1) - now)
        share.start(now)
        return True

    def _share_of(self, address: str, now: float) -> Share:
        server = server_at(address)
        if share := self._shares.get(server):
            share.needed_at = max(share.needed_at, now)
            return share
        share = self._shares[server] = Share(server, in_line_since=now, needed_at=now)
        if not self._round_wanted.is_set():
            self._round_wanted.set()
        if not self._is_running:
            self._is_running = True
            atexit.register(self.hand_back)
            threading.Thread(target=self._run_rounds, name="servers", daemon=True).start()
        return share

    def _ask_for_more(self, share: Share, now: float) -> None:
        if share.ask_for_more(now) or (share.claim and now >= share.claim.expires_at):
            share.settled_at = None
            self._round_wanted.set()

    def _run_rounds(self) -> None:
        """Runs while the process has any share."""
        while True:
            self._round_wanted.clear()
            is_settled = self._try_round()
            with self._changed:
                self._changed.notify_all()
                if not self._shares:
                    self._is_running = False
                    atexit.unregister(self.hand_back)
                    return
            time.sleep(BUSY_ROUND)
            if is_settled:
                self._round_wanted.wait(QUIET_ROUND - BUSY_ROUND)

    def _try_round(self) -> bool:
        try:
            with self._one_round_at_a_time:
                return self._round()
        except Unavailable as error:
            log.warning("cannot claim servers' budgets", error=str(error))
        except Exception:  # No request could be made if this thread ended.
            log.exception("claiming servers' budgets crashed")
        time.sleep(QUIET_ROUND)
        return True

    def _round(self) -> bool:
        """Publish our claims, and then read the others'. Returns whether every share is as it should be."""
        now = time.time()
        with self._changed:
            unused = [share.server for share in self._shares.values() if share.is_unused(now)]
            for server in unused:
                del self._shares[server]
            shares = [share for share in self._shares.values() if share.needs_settling(now)]
        table = self._claims.budget_table()
        budgets = [table.budget_of(share.server) for share in shares]
        process, lasting = self._claims.process, self._claims.lasting
        with self._changed:
            claims = [
                (share, claim)
                for share, budget in zip(shares, budgets, strict=True)
                if (claim := share.next_claim(budget, process, now, lasting))
            ]
        self._claims.save([claim for _, claim in claims], unused)
        rivals = self._claims.rivals([share.server for share in shares])
        now = time.time()
        with self._changed:
            if waits := [now - share.in_line_since for share in shares if share.budget is None]:
                self._claim_seconds = max(waits)
            for share, claim in claims:
                share.keep_claim(claim, now)
            settled = [
                share.settle(budget, rivals.get(share.server, ()), now)
                for share, budget in zip(shares, budgets, strict=True)
            ]
        return all(settled)
