"""What a podcast's feed says of its show and its episodes."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Attachment:
    """A transcript or a chapters file."""

    url: str
    type: str | None = None
    language: str | None = None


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
