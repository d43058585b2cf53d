"""What is read from a document, whatever its format."""

from dataclasses import dataclass, field

from crawler.model.podcasts import Podcast, Show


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
    # By its `generator`.
    is_wordpress: bool = False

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
    # In place of `info`, if every slice is new: there may be a gap, which the feed's older pages could close.
    unchanged_info: FeedInfo | None = None
