"""The records that every layer shares. Times are seconds since the Unix epoch."""

from dataclasses import dataclass, field

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class FeedwrightError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class InvalidInput(FeedwrightError):
    """A URL, file, setting or argument that cannot be used."""


class NotFound(FeedwrightError):
    """The feed, entry or reader that was named does not exist."""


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
class Podcast:
    duration_seconds: int | None = None
    episode: int | None = None
    season: int | None = None
    artwork: str | None = None
    explicit: bool | None = None
    transcripts: tuple[Attachment, ...] = ()
    chapters: Attachment | None = None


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
    podcast: Podcast | None = None
    # Identity reads these two, which are taken before links are made absolute,
    # so that a feed can move to another address without its entries looking new.
    written_link: str | None = None
    written_digest: int = 0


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
    hub_url: str | None = None
    authors: tuple[Author, ...] = ()
    # From `ttl` or `sy:updatePeriod`, in seconds.
    suggested_interval: int | None = None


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


@dataclass(frozen=True, slots=True)
class Listed:
    """A feed as a subscription list names it. `folder` runs from the outermost folder inwards."""

    url: str
    title: str | None = None
    folder: tuple[str, ...] = ()
