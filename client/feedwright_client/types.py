"""What the API answers with. Written by `python -m ops.generate_client`: do not edit.

At run time these are plain dicts, and times are RFC 3339 strings.
"""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict


class Article(TypedDict):
    """The page that an entry links to. Only `ok` has more than `url` and `error`."""

    status: Literal["ok", "not_free", "failed"]
    # The entry's own link.
    url: str | None
    title: str | None
    authors: list[Author]
    published_at: str | None
    language: str | None
    # The picture that the page gives for sharing.
    image: str | None
    # The address that the page calls its own.
    canonical_url: str | None
    # Sanitised.
    content_html: str | None
    # `content_html` as plain text, with a blank line between paragraphs.
    text: str | None
    # Only with `failed`.
    error: str | None


class ArticleEvent(TypedDict):
    cursor: str
    at: str
    feed_id: int
    # Only to a webhook: a failover or a restore has undone events that it was sent.
    rewound: NotRequired[bool]
    type: Literal["article.ready"]
    entry_id: int
    # As it is now; null once retention has removed it.
    entry: Entry | None
    # The reader that the request named.
    reader: str | None
    article: Article
    # Never there. It gives `event.get("feed")` a type, whatever the event.
    feed: NotRequired[None]


class Attachment(TypedDict):
    """A transcript or a chapters file."""

    url: str
    type: NotRequired[str | None]
    language: NotRequired[str | None]


class Author(TypedDict):
    name: NotRequired[str | None]
    email: NotRequired[str | None]
    url: NotRequired[str | None]


class Backfill(TypedDict):
    """How far the walk of a feed's archive has come."""

    state: Literal["running", "done", "failed"]
    # Read so far, counting the feed itself.
    pages: int
    # Added so far.
    entries: int
    # Why it ended, or why it is waiting to try a page again.
    reason: str | None


class BeatStatus(TypedDict):
    beat: str
    # Why its work does not complete: a cause, and that in words.
    trouble: list[str] | None


class Budget(TypedDict):
    """Requests a minute, and at a time, for a registrable `domain` or for each address of a `server`."""

    domain: str | None
    server: str | None
    rate: float
    concurrency: int
    usual_rate: NotRequired[float]
    slowed_until: NotRequired[str | None]


class BusyHost(TypedDict):
    host: str
    feeds: int
    demand_per_minute: float
    budget_per_minute: float
    # Whether the figures are from a sample.
    estimated: bool


class Candidate(TypedDict):
    url: str
    title: str | None


class Candidates(TypedDict):
    # The page that was read, after redirects.
    url: str
    feeds: list[Candidate]


class Category(TypedDict):
    name: str
    subcategories: NotRequired[list[Category]]


class Check(TypedDict):
    id: str
    at: str
    outcome: Outcome
    status: int | None
    error: str | None
    egress: str
    second_try: bool
    bytes: int
    milliseconds: int
    new_entries: int


class Delivery(TypedDict):
    """`checks`, their share and their bytes (after decompression) cover the same hours as `Updates`."""

    interval_seconds: int | None
    subscribers: int
    checks: int
    not_modified_share: float | None
    bytes: int
    push: bool
    median_delay_seconds: int | None


class EgressStatus(TypedDict):
    name: str
    health: Literal["ok", "blocked", "stalled", "resting", "no workers", "paused", "retired", "unknown"]
    lag_seconds: float
    workers: int
    resting: int
    browsers: int
    in_flight: int
    # In the last 15 minutes, as are the next two.
    attempts: int
    succeeded: int
    block_rate: float


class Enclosure(TypedDict):
    url: str
    type: NotRequired[str | None]
    length: NotRequired[int | None]


class Entry(TypedDict):
    authors: list[Author]
    categories: list[str]
    image: str | None
    enclosures: list[Enclosure]
    media: list[Media]
    podcast: Podcast | None
    extensions: list[Extension]
    id: int
    feed_id: int
    # Stays the same if a restore or a failover gives the post a new `id`.
    match_key: str
    guid: str | None
    url: str | None
    # Plain text.
    title: str | None
    # Sanitised.
    content_html: str | None
    # Sanitised.
    summary_html: str | None
    published_at: str | None
    updated_at: str | None
    first_seen_at: str
    # When its publisher was found to have pulled it.
    removed_at: str | None
    # It was old when it was found. Null for some entries that version 2.0 stored.
    backfill: bool | None
    # Equal in every feed that links to the same page. Null if the link does not name this post.
    story_key: str | None
    source: Source


class EntryEvent(TypedDict):
    cursor: str
    at: str
    feed_id: int
    # Only to a webhook: a failover or a restore has undone events that it was sent.
    rewound: NotRequired[bool]
    type: Literal["entry.created", "entry.updated", "entry.removed"]
    entry_id: int
    # The post is old, so do not notify for it.
    backfill: bool
    # As it is now; null once retention has removed it.
    entry: Entry | None
    # With an `entry.created` that is backfill: why.
    backfill_reason: NotRequired[Literal["first_fetch", "no_reader", "archive", "reread", "old_date"] | None]
    # With `entry.created`: an entry that it is like, but was not taken for.
    resembles: NotRequired[int | None]
    # With `resembles`: why it was taken for new.
    new_reason: NotRequired[str | None]
    # With `entry.updated`: the entry's fields that have new values.
    changed: NotRequired[list[str] | None]
    # Never there. It gives `event.get("feed")` a type, whatever the event.
    feed: NotRequired[None]


class EventPage(TypedDict):
    events: list[Event]
    # The `after` of the next request.
    next: str


class Explanation(TypedDict):
    """The story of the post in one feed, or the state of a feed that does not have it."""

    feed_id: int
    # Null if no entry has the link.
    entry_id: int | None
    # For people: their wording may change.
    sentences: list[str]


class Extension(TypedDict):
    """An element that Feedwright does not read itself. Its text is as written, and not sanitised."""

    namespace: str | None
    name: str
    text: str | None
    attributes: dict[str, str]
    children: list[Extension]


class Feed(TypedDict):
    id: int
    # Any user and password are masked.
    url: str
    title: str | None
    state: Literal["new", "active", "failing", "gone", "idle", "opted_out"]
    # Active readers.
    subscribers: int
    interval_seconds: int | None
    # Why it is checked when it is.
    reason: str
    next_check_at: str | None
    # Failed checks in a row.
    failures: int
    error: str | None
    # Whether a WebSub hub is pushing it.
    push: bool
    # The kind of `error`.
    cause: Outcome | None
    warning: str | None
    private: bool
    # Of the headers sent with its requests. No answer has their values.
    header_names: list[str]
    format: str | None
    site_url: str | None
    description: str | None
    language: str | None
    image: str | None
    hub_url: str | None
    # Null unless its archive was asked for.
    backfill: Backfill | None
    podcast: Show | None
    extensions: list[Extension]
    checked_at: str | None
    succeeded_at: str | None
    push_until: str | None
    pushed_at: str | None
    # The feed that it redirects to, while a merge is pending.
    merging_into: int | None
    last_post_at: str | None


class FeedEvent(TypedDict):
    cursor: str
    at: str
    feed_id: int
    # Only to a webhook: a failover or a restore has undone events that it was sent.
    rewound: NotRequired[bool]
    type: Literal[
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
    # As it is now; after a merge, the feed that it became.
    feed: Feed
    # With `feed.moved`.
    old_url: NotRequired[str | None]
    # With `feed.moved`.
    new_url: NotRequired[str | None]
    # With `feed.merged`.
    merged_into: NotRequired[int | None]
    # With `feed.merged`: the target's entry id for each post that both feeds had.
    entry_map: NotRequired[dict[str, int] | None]
    # With `feed.gap`: posts may be missing from then
    missing_from: NotRequired[str | None]
    # With `feed.gap`: and until then.
    missing_until: NotRequired[str | None]
    # With `feed.split`.
    split_from: NotRequired[int | None]
    # Never there. It gives `event.get("entry")` a type, whatever the event.
    entry: NotRequired[None]


class FeedInDetail(TypedDict):
    id: int
    # Any user and password are masked.
    url: str
    title: str | None
    state: Literal["new", "active", "failing", "gone", "idle", "opted_out"]
    # Active readers.
    subscribers: int
    interval_seconds: int | None
    # Why it is checked when it is.
    reason: str
    next_check_at: str | None
    # Failed checks in a row.
    failures: int
    error: str | None
    # Whether a WebSub hub is pushing it.
    push: bool
    # The kind of `error`.
    cause: Outcome | None
    warning: str | None
    private: bool
    # Of the headers sent with its requests. No answer has their values.
    header_names: list[str]
    format: str | None
    site_url: str | None
    description: str | None
    language: str | None
    image: str | None
    hub_url: str | None
    # Null unless its archive was asked for.
    backfill: Backfill | None
    podcast: Show | None
    extensions: list[Extension]
    checked_at: str | None
    succeeded_at: str | None
    push_until: str | None
    pushed_at: str | None
    # The feed that it redirects to, while a merge is pending.
    merging_into: int | None
    last_post_at: str | None
    # Why it is not, or will not be, checked at `next_check_at`.
    waiting: Waiting | None


class Funding(TypedDict):
    url: str
    text: NotRequired[str | None]


class Health(TypedDict):
    verdict: Literal["keeping up", "behind", "stalled", "paused"]
    # The worst first.
    problems: list[HealthProblem]


class HealthProblem(TypedDict):
    effect: Literal["stalled", "behind", "warning", "idle"]
    # One word, as in the alerts.
    cause: str
    # What `doctor` lists it under.
    part: str
    found: str
    fix: str
    # Empty unless it is one egress's.
    egress: str


class ImportResult(TypedDict):
    url: str
    result: Literal["added", "present", "skipped"]
    feed_id: int | None
    reason: str | None
    # Its feed had entries before the `cursor`: list them to have them.
    has_entries: bool
    # `news_since` came after the feed's first fetch: list its entries with `since` instead.
    news_since_too_late: bool


class Imported(TypedDict):
    results: list[ImportResult]
    # Read the event log after this to miss nothing.
    cursor: str
    # The OPML file's attributes that had no effect, and how many feeds have each.
    ignored_attributes: dict[str, int]


class JobStatus(TypedDict):
    # Running, or waiting for a worker or their host.
    due: int
    lag_seconds: float
    # Runs that have ever ended so, as are the next three.
    done: int
    failed: int
    postponed: int
    crashed: int


class ListedOutput(TypedDict):
    id: str
    feed: int | None
    reader: str | None
    # Empty if it has all of the reader's feeds.
    folder: list[str]
    created_at: str


class Media(TypedDict):
    """A picture, video or sound that Media RSS names."""

    url: str
    medium: str
    type: NotRequired[str | None]
    size: NotRequired[int | None]
    width: NotRequired[int | None]
    height: NotRequired[int | None]
    duration_seconds: NotRequired[int | None]
    title: NotRequired[str | None]
    description: NotRequired[str | None]
    thumbnail: NotRequired[str | None]


class NewOutput(TypedDict):
    id: str
    feed: int | None
    reader: str | None
    # Empty if it has all of the reader's feeds.
    folder: list[str]
    created_at: str
    # It needs no token, and is shown only this once.
    atom_url: str
    # The same list as JSON Feed.
    json_url: str


class NewToken(TypedDict):
    name: str
    # It is shown only this once.
    token: str


class NewWebhook(TypedDict):
    id: str
    url: str
    # Empty if it takes every type.
    types: list[
        Literal[
            "entry.created",
            "entry.updated",
            "entry.removed",
            "feed.updated",
            "feed.moved",
            "feed.merged",
            "feed.split",
            "feed.failing",
            "feed.recovered",
            "feed.gap",
            "feed.gone",
            "feed.opted_out",
            "article.ready",
        ]
    ]
    feed: int | None
    reader: str | None
    # Empty if it takes all of the reader's feeds.
    folder: list[str]
    # Whether it is sent the events of old posts.
    backfill: bool
    state: Literal["active", "failing", "disabled"]
    # Events up to this one have been delivered.
    cursor: str
    lag_events: int
    # The age of the oldest event that is still to be delivered.
    lag_seconds: float
    # Failed deliveries in a row.
    failures: int
    last_error: str | None
    last_error_at: str | None
    retry_at: str | None
    delivered_at: str | None
    created_at: str
    # Verifies the signatures. It is shown only this once.
    secret: str


class OpenedEntry(TypedDict):
    authors: list[Author]
    categories: list[str]
    image: str | None
    enclosures: list[Enclosure]
    media: list[Media]
    podcast: Podcast | None
    extensions: list[Extension]
    id: int
    feed_id: int
    # Stays the same if a restore or a failover gives the post a new `id`.
    match_key: str
    guid: str | None
    url: str | None
    # Plain text.
    title: str | None
    # Sanitised.
    content_html: str | None
    # Sanitised.
    summary_html: str | None
    published_at: str | None
    updated_at: str | None
    first_seen_at: str
    # When its publisher was found to have pulled it.
    removed_at: str | None
    # It was old when it was found. Null for some entries that version 2.0 stored.
    backfill: bool | None
    # Equal in every feed that links to the same page. Null if the link does not name this post.
    story_key: str | None
    source: Source
    # Only for a reader whose subscription is always full text.
    article: Article | None


class OptOut(TypedDict):
    """With a `min_interval`, in seconds, the domain's feeds are only slowed."""

    domain: str
    min_interval: int | None
    requested_by: str | None
    why: str | None
    created_at: str


class OptOutMade(TypedDict):
    domain: str
    # How many feeds it covers.
    feeds: int


Outcome = Literal[
    "ok",
    "not_modified",
    "not_found",
    "gone",
    "throttled",
    "forbidden",
    "client_error",
    "server_error",
    "challenge",
    "dns",
    "connect",
    "tls",
    "certificate",
    "timeout",
    "bad_redirect",
    "too_large",
    "not_a_feed",
    "refused_address",
    "opted_out",
    "crashed",
    "postponed",
]


class Pause(TypedDict):
    scope: Literal["everything", "egress", "host"]
    # The egress or the domain. Empty if everything is paused.
    name: str
    reason: str
    since: str


class PausedHost(TypedDict):
    host: str
    until: str
    # The feed whose answer began the pause.
    feed_id: int


class Person(TypedDict):
    name: str
    role: str
    group: str
    url: NotRequired[str | None]
    image: NotRequired[str | None]


class Podcast(TypedDict):
    """What a podcast's feed says of one episode."""

    duration_seconds: NotRequired[int | None]
    episode: NotRequired[int | float | None]
    season: NotRequired[int | None]
    artwork: NotRequired[str | None]
    explicit: NotRequired[bool | None]
    transcripts: NotRequired[list[Attachment]]
    chapters: NotRequired[Attachment | None]
    type: NotRequired[str | None]
    block: NotRequired[bool]
    persons: NotRequired[list[Person]]
    soundbites: NotRequired[list[Soundbite]]


class Problem(TypedDict):
    level: Literal["error", "warning", "note"]
    code: str
    message: str
    fix: str


class QueuedArticles(TypedDict):
    # How many different entries were named.
    queued: int


class Reader(TypedDict):
    id: str
    plan: Literal["free", "pro", "team"]
    active: bool
    active_at: str | None


class Report(TypedDict):
    url: str
    format: NotRequired[str | None]
    title: NotRequired[str | None]
    entries: NotRequired[int]
    entries_checked: NotRequired[int]
    bytes: NotRequired[int]
    hub_url: NotRequired[str | None]
    first_entries: NotRequired[list[Sample]]
    problems: NotRequired[list[Problem]]
    verdict: NotRequired[str | None]
    updates: NotRequired[Updates | None]
    delivery: NotRequired[Delivery | None]
    min_interval_seconds: NotRequired[int | None]
    retry_at: NotRequired[str | None]


class Sample(TypedDict):
    """Some fields of an entry, as apps receive them."""

    title: str | None
    published_at: str | None
    url: str | None
    image: str | None
    enclosures: list[Enclosure]


Scope = Literal["metrics", "read", "write", "operator", "admin"]


class Show(TypedDict):
    """What a podcast's feed says of the show as a whole."""

    guid: NotRequired[str | None]
    type: NotRequired[str | None]
    author: NotRequired[str | None]
    categories: NotRequired[list[Category]]
    funding: NotRequired[list[Funding]]
    persons: NotRequired[list[Person]]
    medium: NotRequired[str | None]
    explicit: NotRequired[bool | None]
    block: NotRequired[bool]
    complete: NotRequired[bool]
    locked: NotRequired[bool]


class SlowedHost(TypedDict):
    host: str
    budget_per_minute: float
    usual_per_minute: float
    until: str


class Soundbite(TypedDict):
    start_seconds: float
    duration_seconds: NotRequired[float | None]
    title: NotRequired[str | None]


class Source(TypedDict):
    title: str | None
    url: str


class Status(TypedDict):
    """Its parts also have fields for diagnosis that are not described here."""

    health: Health
    pauses: list[Pause]
    feeds: int
    # How many feeds are in each state.
    states: dict[str, int]
    # How many feeds fail for each cause.
    causes: dict[str, int]
    entries: int
    # Feeds that are waiting or in flight.
    due: int
    # Whether more are due than were counted.
    due_capped: bool
    # The longest that a due feed has waited for a worker.
    lag_seconds: float
    # The longest that one has waited for a budget.
    budget_wait_seconds: float
    # Checks that the schedule asks for.
    demand_per_second: float
    # In the last 5 minutes.
    checks_per_second: float
    # For the last hour, oldest first.
    checks_per_minute: list[int]
    database_read_only: bool
    database_full: bool
    redis: Literal["off", "up", "down"]
    redis_error: str | None
    clustered: bool
    # Since beat last dispatched.
    tick_age_seconds: float | None
    beats: list[BeatStatus]
    workers: list[WorkerStatus]
    # `run` and `poll`, where there is no cluster.
    standalone: list[WorkerStatus]
    # Tasks that no worker has taken, by queue.
    queues: dict[str, int]
    egresses: list[EgressStatus]
    # By kind.
    jobs: dict[str, JobStatus]
    webhooks: WebhookStatus
    websub: WebSubStatus
    # How many hosts have told us to slow down.
    hosts_paused: int
    busiest_hosts: list[BusyHost]
    paused_hosts: list[PausedHost]
    slowed_hosts: list[SlowedHost]


class SubscribedFeed(TypedDict):
    id: int
    # Any user and password are masked.
    url: str
    title: str | None
    state: Literal["new", "active", "failing", "gone", "idle", "opted_out"]
    # Active readers.
    subscribers: int
    interval_seconds: int | None
    # Why it is checked when it is.
    reason: str
    next_check_at: str | None
    # Failed checks in a row.
    failures: int
    error: str | None
    # Whether a WebSub hub is pushing it.
    push: bool
    # The kind of `error`.
    cause: Outcome | None
    warning: str | None
    private: bool
    # Of the headers sent with its requests. No answer has their values.
    header_names: list[str]
    format: str | None
    site_url: str | None
    description: str | None
    language: str | None
    image: str | None
    hub_url: str | None
    # Null unless its archive was asked for.
    backfill: Backfill | None
    podcast: Show | None
    extensions: list[Extension]
    checked_at: str | None
    succeeded_at: str | None
    push_until: str | None
    pushed_at: str | None
    # The feed that it redirects to, while a merge is pending.
    merging_into: int | None
    last_post_at: str | None
    # Read the event log after this to miss nothing.
    cursor: str
    # `news_since` came after the feed's first fetch: list its entries with `since` instead.
    news_since_too_late: bool
    # With `wait`: the newest.
    entries: NotRequired[list[Entry] | None]
    # With `wait`: the `before` that lists any older entries.
    next: NotRequired[int | None]


class Subscription(TypedDict):
    feed: Feed
    title: str | None
    folder: list[str]
    boost: bool
    interval_seconds: int | None
    full_text: bool
    private: bool
    created_at: str


class Token(TypedDict):
    name: str
    scopes: list[Scope]
    created_at: str


class Updates(TypedDict):
    """The schedule, and the checks by what they found: one number of checks an hour, oldest first."""

    feed_url: str
    state: str
    reason: str
    checked_at: str | None
    next_check_at: str | None
    is_due: bool
    hourly_checks: dict[str, list[int]]
    week: Week
    new_entries: int


WaitCause = Literal["paused", "host_paused", "budget", "no_worker", "queued"]


class Waiting(TypedDict):
    cause: WaitCause
    reason: str
    # About when it will be tried. Null until the operator acts.
    expected_at: str | None


class Wanted(TypedDict):
    # A feed, or a page that links to one.
    url: str
    # The reader's own name for it.
    title: NotRequired[str | None]
    # From the outermost inwards.
    folder: NotRequired[list[str]]
    # Sent to the URL's origin alone, and never shown. They make a separate, private feed.
    headers: NotRequired[dict[str, str] | None]


class WebSubStatus(TypedDict):
    """The counts are left out while WebSub is off or Redis is down."""

    summary: str
    verified: NotRequired[int]
    unverified: NotRequired[int]
    hubs_waiting: NotRequired[int]


class Webhook(TypedDict):
    id: str
    url: str
    # Empty if it takes every type.
    types: list[
        Literal[
            "entry.created",
            "entry.updated",
            "entry.removed",
            "feed.updated",
            "feed.moved",
            "feed.merged",
            "feed.split",
            "feed.failing",
            "feed.recovered",
            "feed.gap",
            "feed.gone",
            "feed.opted_out",
            "article.ready",
        ]
    ]
    feed: int | None
    reader: str | None
    # Empty if it takes all of the reader's feeds.
    folder: list[str]
    # Whether it is sent the events of old posts.
    backfill: bool
    state: Literal["active", "failing", "disabled"]
    # Events up to this one have been delivered.
    cursor: str
    lag_events: int
    # The age of the oldest event that is still to be delivered.
    lag_seconds: float
    # Failed deliveries in a row.
    failures: int
    last_error: str | None
    last_error_at: str | None
    retry_at: str | None
    delivered_at: str | None
    created_at: str


class WebhookPayload(TypedDict):
    events: list[Event]


class WebhookStatus(TypedDict):
    webhooks: int
    failing: int
    disabled: int
    lag_events: int
    lag_seconds: float


class Week(TypedDict):
    """Each list has a number for each hour, from Monday at 00:00 UTC."""

    posts: list[int]
    checks: list[int] | None


class Why(TypedDict):
    summary: str
    feeds: list[Explanation]


class WorkerStatus(TypedDict):
    worker: str
    egress: str
    browser: bool
    # It takes no new feeds just now.
    resting: bool
    # Feeds that it has accepted and not yet checked.
    held: int
    # Why its work does not complete: a cause, and that in words.
    trouble: list[str] | None


Event = ArticleEvent | EntryEvent | FeedEvent
