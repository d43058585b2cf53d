"""One subscription at one hub, and the rules of its life. Nothing here does I/O."""

import secrets
from dataclasses import dataclass, field

from crawler.model import DAY, MINUTE, Feed, InvalidInput
from crawler.policy import urls
from crawler.policy.schedule import UNCHECKED

# What is asked for, and the most that is believed: WordPress grants ten years and then forgets.
LEASE = 10 * DAY
# However short a lease is, it is not renewed sooner than this.
SOONEST_RENEWAL = 5 * MINUTE
FIRST_BACKOFF = 2 * MINUTE
# After that the lease runs out by itself, and any push is answered with 410.
UNSUBSCRIBE_TRIES = 3


@dataclass(slots=True)
class Subscription:
    hub: str
    topic: str
    callback: str
    secret: str = field(default_factory=secrets.token_hex)
    leaving: bool = False
    # False once the secret has crossed the internet in the clear: a signature then proves nothing.
    trusted: bool = True
    # The hub has been asked, and may verify.
    pending: bool = False
    tries: int = 0
    ask_at: float = 0
    # When the hub confirmed this secret.
    verified_at: float = 0
    until: float = 0
    error: str | None = None

    @property
    def mode(self) -> str:
        return "unsubscribe" if self.leaving else "subscribe"

    def ask(self, now: float) -> None:
        """Plan the next try before making this one. Only the hub's verification calls it off."""
        self.ask_at = now + min(FIRST_BACKOFF * 2 ** min(self.tries, 16), DAY)
        self.tries += 1
        self.pending, self.error = True, None
        if not self.trusted:  # TLS may work this time, and a new secret can then be believed.
            self.secret, self.trusted, self.verified_at = secrets.token_hex(), True, 0

    def awaits(self, mode: str, now: float) -> bool:
        # Older hubs verify a running subscription again without being asked.
        return mode == self.mode and (self.pending or (not self.leaving and self.until > now))

    def grant(self, seconds: int, now: float) -> None:
        seconds = min(seconds, LEASE)
        margin = max(seconds / 5, min(seconds / 2, 5 * MINUTE))
        self.verified_at, self.until = now, now + seconds
        self.ask_at = now + max(seconds - margin, SOONEST_RENEWAL)
        self.pending, self.tries, self.error = False, 0, None

    def deny(self, error: str, now: float) -> None:
        self.pending, self.until, self.ask_at, self.error = False, 0, now + DAY, error

    def turn_round(self) -> None:
        """Start to unsubscribe, or call that off."""
        if self.leaving and self.tries:  # The hub may have let go already.
            self.until = 0
        self.leaving = not self.leaving
        self.pending, self.tries, self.ask_at, self.error = False, 0, 0, None

    def renew_after_miss(self) -> None:
        """A hub that misses an entry may have dropped us. Ask it again, but not more than once a day."""
        if self.until and not self.tries:
            self.ask_at = min(self.ask_at, self.verified_at + DAY)


def why_not(feed: Feed) -> str | None:
    """Why a feed is not to be subscribed to, if it is not."""
    if not feed.push.hub_url:
        return "the feed names no hub" if feed.health.succeeded_at else "the feed has not been read yet"
    if feed.private:
        return "a private feed is never given to a hub"
    if feed.schedule.state in UNCHECKED:
        return "the feed is not being checked"
    if not feed.push.topic_url:
        return "the feed names a hub, but has no self link"
    try:
        urls.normalise(feed.push.hub_url)
        if urls.has_credentials(urls.normalise(feed.push.topic_url)):
            return "the self link holds credentials"
    except InvalidInput:
        return "the hub or the self link is not a usable URL"
    return None


def reconcile(held: dict[str, Subscription], wanted: dict[str, Subscription], now: float) -> None:
    """Bring a feed's subscriptions, by name, in line with the one that it should have, or with none."""
    for name, subscription in list(held.items()):
        if subscription.leaving == (name in wanted):
            known_to_hub = subscription.leaving or subscription.until or subscription.pending
            subscription.turn_round()
            if not known_to_hub:
                del held[name]
        elif subscription.leaving and subscription.tries >= UNSUBSCRIBE_TRIES and subscription.ask_at <= now:
            del held[name]
    for name, subscription in wanted.items():
        held.setdefault(name, subscription)


def current(held: dict[str, Subscription]) -> Subscription | None:
    return next((subscription for subscription in held.values() if not subscription.leaving), None)
