"""The records that every layer shares. Times are seconds since the Unix epoch."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Literal, get_args

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

# The command line's own reader. It stands for the operator, so it needs no plan to boost a feed.
LOCAL_READER = "local"

State = Literal["new", "active", "failing", "gone", "idle", "opted_out"]
Plan = Literal["free", "pro", "team"]
STATES, PLANS = get_args(State), get_args(Plan)

# Entries are listed newest first: by when Feedwright found them, or by their own dates.
Order = Literal["found", "published"]

# Filters and the API's schema take the types of event from here.
EntryEventType = Literal["entry.created", "entry.updated", "entry.removed"]
FeedEventType = Literal[
    "feed.updated",
    "feed.moved",
    "feed.merged",
    "feed.split",
    "feed.failing",
    "feed.recovered",
    "feed.gap",
    "feed.gone",
    "feed.opted_out",
]
EventType = Literal[EntryEventType, FeedEventType]
EVENT_TYPES = get_args(EventType)


class FeedwrightError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class InvalidInput(FeedwrightError):
    """A URL, file, setting or argument that cannot be used."""


class NotFound(FeedwrightError):
    """The feed, entry or reader that was named does not exist."""


class Unavailable(FeedwrightError):
    """The database, Redis or the workers cannot be reached just now."""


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


@dataclass(slots=True)
class Audience:
    """A feed's active readers. Written by `subscriptions.audiences`."""

    subscribers: int = 0
    # How many of the subscribers pay, and how many boost the feed.
    paid: int = 0
    boosted: int = 0
    # How many ask for an interval of their own, how many of those pay, and the shortest that is asked for.
    asking: int = 0
    paid_asking: int = 0
    asked_interval: int | None = None


@dataclass(slots=True)
class PublisherChoice:
    """What the publisher chose for the feed's domain. Written by `politeness.optouts`."""

    opted_out: bool = False
    min_interval: int | None = None


# A redirect's status, and where it led.
Hop = tuple[int, str]


@dataclass(slots=True)
class Redirects:
    """Redirects that are not moves. Written by `policy.redirects`."""

    # If checks are sent to other host names: those and the feed's own, with spaces between.
    redirect_hosts: str | None = None
    # While a check waits for a host that it was sent to, how it got there. `Feed.host` is then that host.
    queued_hops: str | None = None


@dataclass(slots=True)
class PostHistory:
    """When the feed has posted. Written by `policy.posts`."""

    recent_posts: bytes = b""
    # When its last posts appeared, however long ago: what its habit is learnt from.
    post_times: bytes | None = None
    last_post_at: float | None = None
    # How many entries it has ever had.
    stored: int = 0
    # The next document may hold posts from before anyone was reading.
    backfill: bool = True
    # Since when it has had no active reader.
    idle_since: float | None = None


@dataclass(slots=True)
class LastDocument:
    """The last document that was polled. Written by `entries.ingest`."""

    # The version of the parser that read it.
    parser: int = 1
    listed: int = 0
    head_hash: int | None = None
    inherited_hash: int | None = None
    # JSON: the feed's own fields that the last check found changed. Written by `policy.feed_updates`.
    changing_fields: str | None = None
    oldest_listed_at: float | None = None
    warning: str | None = None
    suggested_interval: int | None = None


@dataclass(slots=True)
class Validators:
    """What lets the next check stop early. Written by `policy.validators`."""

    etag: str | None = None
    last_modified: str | None = None
    # A hash of the URL that issued those two.
    validators_for: int | None = None
    body_hash: int | None = None
    # A hash of the document's head and entries, which a new build date does not change.
    contents_hash: int | None = None
    read_at: float | None = None
    max_age: int | None = None


@dataclass(slots=True)
class Health:
    """How checks have gone. Written by `policy.health`."""

    checked_at: float | None = None
    succeeded_at: float | None = None
    failures: int = 0
    cause: str | None = None
    error: str | None = None
    gone: bool = False
    # The run of 404s, if the last check was one.
    missing_since: float | None = None
    missing_checks: int = 0
    # From the server's Retry-After.
    not_before: float | None = None
    # How many workers in a row died while they held the feed.
    lost_leases: int = 0


@dataclass(slots=True)
class PendingMerge:
    """The other feed that this one has been redirecting to. Written by `policy.moves`."""

    merge_target: int | None = None
    merge_since: float | None = None
    merge_checks: int = 0
    # The app gave the feed the other one's URL, so the first good check merges them.
    merge_ordered: bool = False


@dataclass(frozen=True, slots=True)
class HubLinks:
    """A feed's WebSub hubs, in its own order, and the topic to ask them for."""

    hubs: tuple[str, ...] = ()
    topic: str | None = None


@dataclass(slots=True)
class Announcement:
    """The address that the feed's `itunes:new-feed-url` names. Written by `policy.moves`."""

    announced_url: str | None = None
    announcement_tried_at: float | None = None


@dataclass(slots=True)
class PushState:
    """What the scheduler knows of the feed's WebSub hub. Written by `policy.push`."""

    # The hub in use, and all that the feed names, one a line.
    hub_url: str | None = None
    hub_urls: str | None = None
    topic_url: str | None = None
    # When the Link header's hubs change, the document is read again for its own.
    link_header_hash: int | None = None
    # The end of a verified lease.
    push_until: float | None = None
    pushed_at: float | None = None
    # A poll found a post that the hub had not pushed.
    push_missed: bool = False
    # Since when the feed has had a change that the subscriber is yet to look at.
    hub_due_at: float | None = None


@dataclass(slots=True)
class CheckRequest:
    """What moves the next check away from its schedule. Written by `policy.check_requests`."""

    requested_at: float | None = None
    requested_by: CheckReason | None = None
    refreshed_at: float | None = None
    postponed_until: float | None = None
    second_try: SecondTry | None = None


@dataclass(frozen=True, slots=True)
class Timetable:
    """A week of checks that follow the feed's habit. `policy.adaptive` derives it from the other records."""

    # A hash of all that it was derived from.
    timetable_key: int | None = None
    # These are None if the feed has no habit.
    check_times: bytes | None = None
    habit: str | None = None


@dataclass(frozen=True, slots=True)
class Schedule:
    """When the feed is checked next, and why. `policy.schedule.plan` derives it from the other records."""

    state: str = "new"
    priority: int = Priority.URGENT.value
    next_check_at: float | None = None
    interval_seconds: int | None = None
    reason: str = ""


@dataclass(slots=True)
class Feed:
    """All that scheduling and checking know of a feed. Each field of a record is a column of that name."""

    id: int
    url: str
    host: str
    private: bool = False
    # An `OriginHeaders` as it is stored. A feed that has any is private.
    headers: str | None = field(default=None, repr=False)
    # Set while this is no feed yet, but a check of that feed's former URL. See `subscriptions.probes`.
    probe_for: int | None = None
    audience: Audience = field(default_factory=Audience)
    publisher: PublisherChoice = field(default_factory=PublisherChoice)
    redirects: Redirects = field(default_factory=Redirects)
    posts: PostHistory = field(default_factory=PostHistory)
    document: LastDocument = field(default_factory=LastDocument)
    validators: Validators = field(default_factory=Validators)
    health: Health = field(default_factory=Health)
    merge: PendingMerge = field(default_factory=PendingMerge)
    announcement: Announcement = field(default_factory=Announcement)
    push: PushState = field(default_factory=PushState)
    request: CheckRequest = field(default_factory=CheckRequest)
    timetable: Timetable = field(default_factory=Timetable)
    schedule: Schedule = field(default_factory=Schedule)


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


@dataclass(slots=True)
class Answer:
    """What one attempt at a feed came to."""

    outcome: Outcome
    error: str | None = None
    status: int | None = None
    size: int = 0
    host: str | None = None
    retry_after: float | None = None
    max_age: int | None = None
    etag: str | None = None
    last_modified: str | None = None
    validators_for: int | None = None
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
    # The URLs that it was led to from the feed's own, in order.
    visited: tuple[str, ...] = ()
    # Set if the last of them is on a busy host: the hops from which to go on, or none to start again.
    queue_with: list[Hop] | None = None


@dataclass(frozen=True, slots=True)
class Enclosure:
    url: str
    type: str | None = None
    length: int | None = None


@dataclass(frozen=True, slots=True)
class Author:
    name: str | None = None
    email: str | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Attachment:
    """A transcript or a chapters file."""

    url: str
    type: str | None = None
    language: str | None = None


@dataclass(frozen=True, slots=True)
class Media:
    """A picture, video or sound that Media RSS names."""

    url: str
    # "image", "video" or "audio".
    medium: str
    type: str | None = None
    # In bytes.
    size: int | None = None
    width: int | None = None
    height: int | None = None
    duration_seconds: int | None = None
    title: str | None = None
    description: str | None = None
    thumbnail: str | None = None


@dataclass(frozen=True, slots=True)
class Extension:
    """An element that Feedwright does not read itself. Its text is as written, and not sanitised."""

    namespace: str | None
    name: str
    text: str | None
    attributes: dict[str, str]
    children: tuple["Extension", ...]


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    role: str
    group: str
    url: str | None = None
    image: str | None = None


@dataclass(frozen=True, slots=True)
class Soundbite:
    start_seconds: float
    duration_seconds: float | None = None
    title: str | None = None


@dataclass(frozen=True, slots=True)
class Category:
    name: str
    subcategories: tuple["Category", ...] = ()


@dataclass(frozen=True, slots=True)
class Funding:
    url: str
    text: str | None = None


@dataclass(frozen=True, slots=True)
class Show:
    """What a podcast's feed says of the show as a whole."""

    guid: str | None = None
    type: str | None = None
    author: str | None = None
    categories: tuple[Category, ...] = ()
    funding: tuple[Funding, ...] = ()
    persons: tuple[Person, ...] = ()
    medium: str | None = None
    explicit: bool | None = None
    block: bool = False
    complete: bool = False
    locked: bool = False


@dataclass(frozen=True, slots=True)
class Podcast:
    """What a podcast's feed says of one episode."""

    duration_seconds: int | None = None
    episode: int | float | None = None
    season: int | None = None
    artwork: str | None = None
    explicit: bool | None = None
    transcripts: tuple[Attachment, ...] = ()
    chapters: Attachment | None = None
    type: str | None = None
    block: bool = False
    persons: tuple[Person, ...] = ()
    soundbites: tuple[Soundbite, ...] = ()


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a document: links absolute, HTML sanitised, text safe to store."""

    guid: str | None = None
    url: str | None = None
    title: str | None = None
    content_html: str | None = None
    summary_html: str | None = None
    published_at: float | None = None
    updated_at: float | None = None
    authors: tuple[Author, ...] = ()
    categories: tuple[str, ...] = ()
    image: str | None = None
    enclosures: tuple[Enclosure, ...] = ()
    media: tuple[Media, ...] = ()
    podcast: Podcast | None = None
    extensions: tuple[Extension, ...] = ()
    # These are taken as the publisher wrote them, before anything is resolved, decoded or sanitised.
    # They tell the publisher's edit from a new address or a better parser, so they must never change.
    written_link: str | None = None
    written_title: str = ""
    written_date: str = ""
    # A hash of the text and of the enclosures' links.
    written_digest: int = 0


@dataclass(frozen=True, slots=True)
class Tombstone:
    """A feed's word that it deleted the entry with this guid."""

    guid: str
    at: float | None = None


@dataclass(frozen=True, slots=True)
class FeedInfo:
    """What a document says of itself."""

    format: str
    title: str | None = None
    site_url: str | None = None
    description: str | None = None
    language: str | None = None
    image: str | None = None
    icon_url: str | None = None
    self_url: str | None = None
    hubs: tuple[str, ...] = ()
    authors: tuple[Author, ...] = ()
    # From `ttl` or `sy:updatePeriod`, in seconds.
    suggested_interval: int | None = None
    podcast: Show | None = None
    extensions: tuple[Extension, ...] = ()
    tombstones: tuple[Tombstone, ...] = ()
    # From `itunes:new-feed-url`.
    new_feed_url: str | None = None
    # The next page of its archive. A private feed's may hold its secret.
    older_page_url: str | None = None

    @property
    def hub_url(self) -> str | None:
        return self.hubs[0] if self.hubs else None


@dataclass(frozen=True, slots=True)
class Reading:
    """A document, parsed as far as it was new.

    `slices` holds one hash for each entry, in document order. `entries` holds those that were
    parsed, and `unreadable` those that could not be; the others were skipped as already seen.
    """

    slices: list[int]
    entries: dict[int, Entry]
    head_hash: int
    # None when the feed's own fields are the same as last time.
    info: FeedInfo | None
    unreadable: dict[int, str] = field(default_factory=dict)
    complete: bool = True
    # A hash of what the entries take from the feed's own fields. None when `info` is.
    inherited_hash: int | None = None


@dataclass(frozen=True, slots=True)
class Listed:
    """A feed as a subscription list names it. `folder` runs from the outermost folder inwards."""

    url: str
    title: str | None = None
    folder: tuple[str, ...] = ()
    private: bool = False
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
