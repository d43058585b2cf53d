"""A check: why it is made, of which host, and how it ends."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum


class Outcome(StrEnum):
    """How a request ended."""

    OK = "ok"
    NOT_MODIFIED = "not_modified"
    NOT_FOUND = "not_found"
    GONE = "gone"
    THROTTLED = "throttled"
    FORBIDDEN = "forbidden"
    CLIENT_ERROR = "client_error"
    SERVER_ERROR = "server_error"
    CHALLENGE = "challenge"
    DNS = "dns"
    CONNECT = "connect"
    TLS = "tls"
    CERTIFICATE = "certificate"
    TIMEOUT = "timeout"
    BAD_REDIRECT = "bad_redirect"
    TOO_LARGE = "too_large"
    NOT_A_FEED = "not_a_feed"
    REFUSED_ADDRESS = "refused_address"
    OPTED_OUT = "opted_out"
    CRASHED = "crashed"
    # Not the feed's doing: its host had no budget, or this machine slept. Never recorded.
    POSTPONED = "postponed"

    @property
    def succeeded(self) -> bool:
        return self is Outcome.OK or self is Outcome.NOT_MODIFIED


class Fault(StrEnum):
    """What is wrong on our side, when a request could not be made."""

    DESCRIPTORS = "descriptors"
    PROXY = "proxy"
    DISK = "disk"


class Priority(IntEnum):
    URGENT = 0  # what someone is waiting for: a new subscription, a refresh, a push or a second try
    PAID = 1  # paid and boosted feeds, and imported ones that have not been checked yet
    NORMAL = 2


# Up to this many feeds that are added or refreshed together go first. More are bulk work.
FEW = 10


class CheckReason(StrEnum):
    """Who asked for a check ahead of the schedule. Of two requests, the one listed first is kept."""

    PUSH = "push"  # WebSub: a hub said that the feed changed, or may not have been heard.
    SUBSCRIPTION = "subscription"
    REFRESH = "refresh"
    RECOVERY = "recovery"  # The last failure was ours, or readers were merged into a failing feed.
    BULK = "bulk"  # Many feeds were refreshed together, and nobody is waiting for any one of them.


@dataclass(frozen=True, slots=True)
class SecondTry:
    """Where a failed check is tried once more: in a browser, or from any egress but one."""

    in_browser: bool = False
    avoid_egress: str | None = None

    def __str__(self) -> str:
        return "browser" if self.in_browser else f"not:{self.avoid_egress}"

    @classmethod
    def parse(cls, stored: str) -> "SecondTry":
        if stored == "browser":
            return cls(in_browser=True)
        return cls(avoid_egress=stored.removeprefix("not:"))


# A redirect's status, and where it led.
Hop = tuple[int, str]


@dataclass(slots=True)
class Host:
    """A registrable domain or an IP address: what a budget applies to."""

    name: str
    rate: float | None = None
    concurrency: int | None = None
    lease: int | None = None
    ready_at: float = 0.0
    paused_until: float = 0.0
    # The feed that was first told to slow down, until a request to the host succeeds.
    throttled_by: int | None = None
    # It has answered 429, and its rate recovers until then.
    slowed_until: float | None = None
    # Whether it states a rate limit in its headers. None until it has answered.
    states_limit: bool | None = None


@dataclass(frozen=True, slots=True)
class LastAnswer:
    """As much as may be kept of an HTTP answer that held no feed."""

    status: int
    headers: dict[str, str]
    # Its start, as text. None if that may not be kept.
    body: str | None


@dataclass(slots=True)
class Answer:
    """What one attempt at a feed came to."""

    outcome: Outcome
    error: str | None = None
    status: int | None = None
    excerpt: LastAnswer | None = None
    size: int = 0
    host: str | None = None
    retry_after: float | None = None
    max_age: int | None = None
    etag: str | None = None
    last_modified: str | None = None
    validators_for: int | None = None
    # The request carried the feed's validators.
    was_conditional: bool = False
    sent_hash: int | None = None
    body_hash: int | None = None
    contents_hash: int | None = None
    complete: bool = True
    moved_to: str | None = None
    # The feed's URL gave a page, whose link was followed.
    discovered: bool = False
    # Why it was postponed, if that needs the operator's attention.
    fault: Fault | None = None
    # The address that the document says it has moved to, and whether that was tried in vain.
    announced_url: str | None = None
    tried_announcement: bool = False
    # `moved_to` is the address that a document announced, and not a redirect's.
    followed_announcement: bool = False
    # The URLs that it was led to from the feed's own, in order.
    visited: tuple[str, ...] = ()
    # The last URL in `visited` is on a busy host, so the check must wait in that host's queue.
    must_queue: bool = False
    # The redirects so far, so that the queued check can skip them. With none, it starts at the feed's URL.
    resume_from: tuple[Hop, ...] = ()
