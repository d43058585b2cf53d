"""One subscription at one hub: its states, what can happen to it, and where that leads. No I/O."""

from dataclasses import dataclass, replace
from enum import StrEnum

from crawler.model import DAY, MINUTE

# What is asked for, and the most that is believed: WordPress grants ten years and then forgets.
LEASE = 10 * DAY
# However short a lease is, it is not renewed sooner than this.
SOONEST_RENEWAL = 5 * MINUTE
# How long a hub has to verify before it is asked again. It doubles with each try.
FIRST_BACKOFF = 2 * MINUTE
LONGEST_BACKOFF = DAY
# After that the lease runs out by itself, and any push is answered with 410.
UNSUBSCRIBE_TRIES = 3


class State(StrEnum):
    NEW = "new"  # The hub has yet to be asked.
    ASKED = "asked"  # The hub may verify.
    ACTIVE = "active"  # The hub verified the last request.
    REFUSED = "refused"  # The hub said no, and will be asked again.
    STANDBY = "standby"  # Another of the feed's hubs does the job, so this one is not asked.
    LEAVING = "leaving"  # We are unsubscribing.
    ENDED = "ended"  # There is nothing to remember.


@dataclass(frozen=True, slots=True)
class Subscription:
    hub: str
    topic: str
    callback: str
    secret: str
    state: State = State.NEW
    # When the next request is due, be it the first, a retry, a renewal or the one to unsubscribe.
    ask_at: float = 0
    # Requests since the hub last verified one.
    tries: int = 0
    # A lease runs on while its renewal is ASKED or REFUSED.
    lease_ends_at: float | None = None
    # When the hub confirmed this secret.
    verified_at: float | None = None
    # The secret has crossed the internet in the clear, so a signature proves nothing.
    secret_exposed: bool = False
    error: str | None = None

    @property
    def mode(self) -> str:
        """The `hub.mode` of the next request."""
        return "unsubscribe" if self.state is State.LEAVING else "subscribe"

    @property
    def is_wanted(self) -> bool:
        return self.state in (State.NEW, State.ASKED, State.ACTIVE, State.REFUSED)

    def has_lease(self, now: float) -> bool:
        return self.lease_ends_at is not None and self.lease_ends_at > now

    def is_due(self, now: float) -> bool:
        return self.state is not State.STANDBY and self.ask_at <= now

    def expects_verification(self, mode: str, now: float) -> bool:
        if self.state is State.LEAVING:
            return mode == "unsubscribe" and self.tries > 0
        # Older hubs verify a running subscription again without being asked.
        return mode == "subscribe" and (self.state is State.ASKED or self.has_lease(now))


@dataclass(frozen=True, slots=True)
class Wanted:
    """It is this hub's turn to serve the feed."""


@dataclass(frozen=True, slots=True)
class Unwanted:
    """The feed no longer names this hub, or is no longer checked."""


@dataclass(frozen=True, slots=True)
class Superseded:
    """Another of the feed's hubs has verified."""


@dataclass(frozen=True, slots=True)
class Requesting:
    """A request is about to be sent."""

    fresh_secret: str


@dataclass(frozen=True, slots=True)
class Postponed:
    """The request was not sent after all, for want of budget."""

    before: Subscription


@dataclass(frozen=True, slots=True)
class Failed:
    """The request met an error."""

    mode: str
    error: str
    # Whether the hub itself said no. After a timeout it may still verify.
    refused: bool = False
    retry_after: float = 0


@dataclass(frozen=True, slots=True)
class SecretExposed:
    """The request is going out without TLS."""


@dataclass(frozen=True, slots=True)
class Verified:
    lease_seconds: int = LEASE


@dataclass(frozen=True, slots=True)
class Denied:
    error: str


@dataclass(frozen=True, slots=True)
class EntryMissed:
    """A poll found an entry that the hub had not pushed."""


@dataclass(frozen=True, slots=True)
class TimePassed:
    """The subscription is being looked at, so whatever has run out is noticed."""


FeedEvent = Wanted | Unwanted | Superseded | EntryMissed | TimePassed
RequestEvent = Requesting | Postponed | Failed | SecretExposed
Event = FeedEvent | RequestEvent | Verified | Denied


def transition(old: Subscription, event: Event, now: float) -> Subscription:
    """The subscription after an event. An event that means nothing in its state changes nothing."""
    match event, old.state:
        case Wanted(), State.STANDBY | State.LEAVING:
            # A hub that has been asked to unsubscribe may have let go already.
            lease_ends_at = None if old.tries else old.lease_ends_at
            return replace(_restart(old, State.NEW, now), lease_ends_at=lease_ends_at)
        case Verified() | Denied(), State.LEAVING:
            return replace(old, state=State.ENDED)
        case TimePassed(), State.LEAVING if old.tries >= UNSUBSCRIBE_TRIES and old.is_due(now):
            return replace(old, state=State.ENDED)
        case Unwanted(), _ if old.is_wanted or old.state is State.STANDBY:
            # A hub may keep a subscription for longer than we believe its lease.
            is_known_to_hub = old.verified_at or old.has_lease(now) or old.state is State.ASKED
            return _restart(old, State.LEAVING if is_known_to_hub else State.ENDED, now)
        case Superseded(), _ if old.is_wanted:
            return _restart(old, State.LEAVING, now) if old.has_lease(now) else _stand_by(old)
        case Requesting(fresh_secret), _ if old.is_due(now):
            return _count_request(old, fresh_secret, now)
        case Postponed(before), State.ASKED | State.LEAVING if before.mode == old.mode:
            return replace(old, state=before.state, tries=before.tries, ask_at=before.ask_at)
        case Failed() as failure, State.ASKED | State.LEAVING if failure.mode == old.mode:
            return _note_failure(old, failure, now)
        case SecretExposed(), _:
            return replace(old, secret_exposed=True)
        case Verified(lease_seconds), _ if old.is_wanted:
            return _start_lease(old, min(lease_seconds, LEASE), now)
        case Denied(error), _ if old.is_wanted:
            refused = replace(old, state=State.REFUSED, tries=max(old.tries, 1), error=error)
            return replace(refused, lease_ends_at=None, ask_at=now + LONGEST_BACKOFF)
        case EntryMissed(), State.ACTIVE if old.verified_at:
            # The hub may have dropped us. Ask it again, but not more than once a day.
            return replace(old, ask_at=min(old.ask_at, old.verified_at + DAY))
        case TimePassed(), _ if old.lease_ends_at and not old.has_lease(now):
            return _end_lease(old, now)
    return old


def _restart(old: Subscription, state: State, now: float) -> Subscription:
    return replace(old, state=state, ask_at=now, tries=0, error=None)


def _stand_by(old: Subscription) -> Subscription:
    """The error stays, to tell the operator why this hub was passed over."""
    error = old.error or ("the hub did not verify" if old.tries else None)
    return replace(old, state=State.STANDBY, lease_ends_at=None, error=error)


def _count_request(old: Subscription, fresh_secret: str, now: float) -> Subscription:
    """The next try is planned before this one is made. Only the hub's verification calls it off."""
    backoff = min(FIRST_BACKOFF * 2 ** min(old.tries, 16), LONGEST_BACKOFF)
    state = State.LEAVING if old.state is State.LEAVING else State.ASKED
    new = replace(old, state=state, ask_at=now + backoff, tries=old.tries + 1, error=None)
    if old.secret_exposed:  # TLS may work this time, and a new secret can then be believed.
        return replace(new, secret=fresh_secret, secret_exposed=False, verified_at=None)
    return new


def _note_failure(old: Subscription, failure: Failed, now: float) -> Subscription:
    state = State.REFUSED if failure.refused and old.state is State.ASKED else old.state
    ask_at = max(old.ask_at, now + min(failure.retry_after, LONGEST_BACKOFF))
    return replace(old, state=state, ask_at=ask_at, error=failure.error)


def _start_lease(old: Subscription, seconds: int, now: float) -> Subscription:
    """It is renewed when a fifth is left, or half of a short one."""
    margin = max(seconds / 5, min(seconds / 2, SOONEST_RENEWAL))
    renew_at = now + max(seconds - margin, SOONEST_RENEWAL)
    active = replace(old, state=State.ACTIVE, ask_at=renew_at, tries=0, error=None)
    return replace(active, lease_ends_at=now + seconds, verified_at=now)


def _end_lease(old: Subscription, now: float) -> Subscription:
    if old.state is State.ACTIVE:
        return replace(old, state=State.NEW, lease_ends_at=None, ask_at=max(old.ask_at, now))
    return replace(old, lease_ends_at=None)
