"""TLS sessions, kept so that the next connection to a host can resume one and skip its certificates."""

import threading
from ssl import SSLContext, SSLSession
from typing import NamedTuple

from cachetools import FIFOCache

from crawler.model import HOUR, MINUTE

# A session holds its server's certificates, 12 kB or more.
MOST_SESSIONS = 2000
# Keeping and offering a session costs a little, so a server that forgot one gets none for a while.
FORGETFUL_FOR = 6 * HOUR
MOST_FORGETFUL = 20_000
SWEEP_EVERY = MINUTE


class Peer(NamedTuple):
    """Sessions are not shared between egresses, which a server may well treat differently."""

    egress: str
    host: str
    port: int


class Kept(NamedTuple):
    context: SSLContext
    session: SSLSession
    # When the server must show its certificate again.
    trusted_until: float
    expires_at: float


class Sessions:
    """When it is full, newcomers are turned away.

    Hosts come round in turn, so making way for each would drop every session just before it was needed.
    """

    def __init__(self, most: int = MOST_SESSIONS) -> None:
        self._most = most
        self._kept: dict[Peer, Kept] = {}
        self._forgetful_until: FIFOCache[Peer, float] = FIFOCache(MOST_FORGETFUL)
        self._swept_at = 0.0
        self._lock = threading.Lock()

    def get(self, peer: Peer, now: float) -> Kept | None:
        kept = self._kept.get(peer)
        if kept and now >= kept.expires_at:
            self._drop_expired(peer, kept, now)
            return None
        return kept

    def has_use_for(self, peer: Peer, now: float) -> bool:
        if peer in self._kept:
            return True
        with self._lock:
            is_forgetful = now < self._forgetful_until.get(peer, 0)
        if is_forgetful:
            return False
        if len(self._kept) >= self._most and now >= self._swept_at + SWEEP_EVERY:
            self._sweep(now)
        return len(self._kept) < self._most

    def keep(
        self, peer: Peer, context: SSLContext, session: SSLSession, trusted_until: float, now: float
    ) -> None:
        lifetime = session.ticket_lifetime_hint or session.timeout
        kept = Kept(context, session, trusted_until, min(now + lifetime, trusted_until))
        with self._lock:
            if peer in self._kept or len(self._kept) < self._most:
                self._kept[peer] = kept

    def drop(self, peer: Peer) -> None:
        with self._lock:
            self._kept.pop(peer, None)

    def mark_forgetful(self, peer: Peer, now: float) -> None:
        self.drop(peer)
        with self._lock:
            self._forgetful_until[peer] = now + FORGETFUL_FOR

    def _drop_expired(self, peer: Peer, kept: Kept, now: float) -> None:
        if kept.expires_at < kept.trusted_until:
            self.mark_forgetful(peer, now)  # Its sessions do not last from one check to the next.
        else:
            self.drop(peer)

    def _sweep(self, now: float) -> None:
        self._swept_at = now
        with self._lock:
            expired = [(peer, kept) for peer, kept in self._kept.items() if now >= kept.expires_at]
        for peer, kept in expired:
            self._drop_expired(peer, kept, now)
