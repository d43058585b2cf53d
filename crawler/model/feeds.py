"""A feed as scheduling and checking see it: small records, with one writer each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from crawler.model.checks import CheckReason, Hop, Priority, SecondTry

State = Literal["new", "active", "failing", "gone", "idle", "opted_out"]
STATES = get_args(State)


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


@dataclass(frozen=True, slots=True)
class QueuedHops:
    """The redirects that led a check to a busy host, from which it goes on when that host has budget."""

    # The `url_key` of the feed's URL at the time.
    url_key: str
    at: float
    # Empty if the check must start again from the feed's URL.
    hops: tuple[Hop, ...]


@dataclass(slots=True)
class Redirects:
    """Where else than at its URL the feed is, or was, asked for. Written by `policy.redirects`."""

    # Every host name on a check's way, the feed's own included. Empty if checks stay on the feed's own.
    redirect_hosts: tuple[str, ...] = ()
    # Set while a check waits for a host that it was sent to. `Feed.host` is then that host.
    queued_hops: QueuedHops | None = None
    # Other addresses that a private feed has been read from. Each may hold a secret that is now in its
    # entries: `1.mp3`, read from `/s3cret/feed`, is stored as `/s3cret/1.mp3`.
    secret_addresses: tuple[str, ...] = field(default=(), repr=False)


@dataclass(slots=True)
class PostHistory:
    """When the feed has posted. Written by `policy.posts`."""

    recent_posts: bytes = b""
    # When its last posts appeared, however long ago: what its habit is learnt from.
    post_times: bytes | None = None
    last_post_at: float | None = None
    # How many entries it has ever had.
    stored: int = 0
    # True until the feed's next fetch, which may hold old posts: it is the first, or the first after a
    # spell with no reader.
    backfill: bool = True
    # In that fetch, posts dated after this are news all the same: a subscriber's old fetcher missed them.
    news_since: float | None = None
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
    # The feed's own fields that the last check found changed, and whether the event for each is held back.
    # Written by `policy.feed_updates`.
    changing_fields: Mapping[str, bool] = field(default_factory=dict)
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
    # Whether an ETag such as `"x-gzip"` goes back as `"x-gzip", "x"`.
    etag_in_both_forms: bool = False
    # Hashes of the last body, as it was sent and unpacked, and its unpacked size.
    sent_hash: int | None = None
    body_hash: int | None = None
    body_size: int | None = None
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
    # The run of 429s, if the last answer was one.
    throttled_since: float | None = None
    # How many workers in a row died while they held the feed.
    lost_leases: int = 0


@dataclass(slots=True)
class PendingMove:
    """A permanent redirect that is followed, but not remembered until it lasts. Written by `policy.moves`."""

    # Where it leads: to another of our feeds, which this one will merge into, or to a URL with this hash.
    merge_target: int | None = None
    moving_to: int | None = None
    # Since when every check has been sent there, and how many that makes.
    merge_since: float | None = None
    merge_checks: int = 0
    # The app gave the feed the other one's URL, so the first good check merges them.
    merge_ordered: bool = False
    # Packed ids of entries that the feed listed before it was redirected: later ones may be another feed's.
    own_entries: bytes | None = None


@dataclass(slots=True)
class FormerAddress:
    """Where the feed was before a redirect moved it, perhaps by mistake. Written by `policy.moves`."""

    former_url: str | None = None
    # None once the former URL is being asked.
    moved_at: float | None = None
    failing_since: float | None = None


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

    # The hub in use, and all that the feed names.
    hub_url: str | None = None
    hub_urls: tuple[str, ...] = ()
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
    # When a refresh was last forced. Until a check succeeds, each is then unconditional and reads everything.
    forced_at: float | None = None
    is_forced: bool = False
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
    # Set if this is only a probe: the id of the feed whose former URL it checks. See `subscriptions.probes`.
    probe_for: int | None = None
    audience: Audience = field(default_factory=Audience)
    publisher: PublisherChoice = field(default_factory=PublisherChoice)
    redirects: Redirects = field(default_factory=Redirects)
    posts: PostHistory = field(default_factory=PostHistory)
    document: LastDocument = field(default_factory=LastDocument)
    validators: Validators = field(default_factory=Validators)
    health: Health = field(default_factory=Health)
    merge: PendingMove = field(default_factory=PendingMove)
    former: FormerAddress = field(default_factory=FormerAddress)
    announcement: Announcement = field(default_factory=Announcement)
    push: PushState = field(default_factory=PushState)
    request: CheckRequest = field(default_factory=CheckRequest)
    timetable: Timetable = field(default_factory=Timetable)
    schedule: Schedule = field(default_factory=Schedule)
