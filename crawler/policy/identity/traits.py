"""A post in a form that can be compared: its addresses without sessions, and its words without markup."""

import re
from collections.abc import Hashable
from functools import cached_property
from html import unescape
from urllib.parse import unquote

from crawler.model import Entry
from crawler.policy.hashing import digest
from crawler.policy.links import file_name, site_and_path
from crawler.policy.posts import EARLIEST_PLAUSIBLE

# In letters. Shorter texts, such as "New comic", recur by chance.
SENTENCE = 15
# A path of more words than this spells out one post's title.
SECTION_WORDS = 6
# Lengths below this are placeholders, and not a file's size.
REAL_FILE_LENGTH = 10_000

_TAG = re.compile(r"<[^>]*>|&\w+;")
_PICTURE = re.compile(r'<img\b[^>]*? src="([^"]*)"')
_LEADING_PATH = re.compile(r"\A/[!-~]*")
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")
# As in 2026-03-01, 20260301T0930 or 1772357400.
_DATE = re.compile(r"(?<!\d)((19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d([T _-]?\d\d(:?\d\d){1,2})?|1\d{9})(?!\d)")

_POST_NUMBER = re.compile(r"\d{3}|\b\d+$")
_MONTH_IN_PATH = re.compile(r"(19|20)\d\d[-/]\d\d?([-/]\d\d?)?")
# A post's number, as in /story/7, ?p=7 or /some-news-1234567, or a code such as /p54lo9.
_ID = re.compile(r"(?<![^/=])\d+(?![^/&.])|\d{5,}|\b(?=[a-z]*\d+[a-z])[a-z\d]{6,}\b", re.IGNORECASE)


class Traits:
    """The dearer ones are worked out when first needed: most posts are never compared."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.date = entry.published_at if (entry.published_at or 0) >= EARLIEST_PLAUSIBLE else None
        self.site, self.path = site_and_path(entry.url)
        self.link = self.site and f"{self.site}/{self.path}"
        # A guid that repeats the link says nothing more.
        guid = (self.site, self.path) if entry.guid == entry.url else site_and_path(entry.guid)
        self.guid = "" if guid == (self.site, self.path) else "/".join(filter(None, guid))
        self._own_sites = [site for site in (self.site, guid[0]) if site]
        self.title_words = self._words(unescape(entry.title or ""))
        self.title = " ".join(self.title_words) or entry.title or ""
        self.files = tuple(file_name(enclosure.url) for enclosure in entry.enclosures)

    @property
    def undated_guid(self) -> str:
        return _DATE.sub("", self.guid)

    @property
    def has_numbered_guid(self) -> bool:
        """The 3 of `mp3` and the 4 of `radio4` are no post's number."""
        return _POST_NUMBER.search(self.undated_guid) is not None

    @cached_property
    def path_words(self) -> list[str]:
        return _WORD.findall(unquote(self.path).casefold().replace("_", " "))

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(_ID.findall(_MONTH_IN_PATH.sub("", self.path)))

    @property
    def has_own_page(self) -> bool:
        """Does its link look like one post's, unlike /collections/business, which shows the latest?"""
        if self.path.partition("#")[2].isalnum():  # An anchor on a day's page is only a place.
            return False
        return bool(self.ids or _MONTH_IN_PATH.search(self.path)) or len(self.path_words) > SECTION_WORDS

    @cached_property
    def text_words(self) -> list[str]:
        return self._words(_TAG.sub(" ", self.entry.content_html or ""))

    @cached_property
    def text(self) -> str:
        return "".join(self.text_words)

    @cached_property
    def pictures(self) -> tuple[str, ...]:
        return tuple(map(file_name, _PICTURE.findall(self.entry.content_html or "")))

    @property
    def file_size(self) -> int | None:
        """A podcast's new host renames the files, but keeps their sizes."""
        sizes = (enclosure.length or 0 for enclosure in self.entry.enclosures)
        return next((size for size in sizes if size >= REAL_FILE_LENGTH), None)

    @property
    def has_recording(self) -> bool:
        return any((file.type or "").startswith(("audio", "video")) for file in self.entry.enclosures)

    # Each of the next three is false if it would say too little to know a post by.

    @property
    def address_and_date(self) -> Hashable:
        if self.date is not None and (self.guid or self.link):
            return self.guid, self.link, self.date
        return self.title and (self.guid, self.link, self.date, self.title)

    @property
    def address_and_content(self) -> Hashable:
        return len(self.text) >= SENTENCE and (self.guid, self.link, self.title, self.text, self.files)

    @property
    def date_and_content(self) -> Hashable:
        """The path stands in for a missing date."""
        when = self.date or (self.link and "/" + self.path)
        return when and (self.title or self.text) and (when, self.title, self.text)

    @property
    def lasting_key(self) -> int | None:
        """What retention leaves of an entry, so that it is still known after its site has moved."""
        date = self.entry.published_at
        pictures = () if date is not None and len(self.text) >= SENTENCE else self.pictures
        if not (self.title or self.text or pictures):
            return None
        content = digest(self.title, date, self.text, *pictures, *(self.files if date is None else ()))
        return digest("content", content, self.path if date is None else "")

    def _words(self, text: str) -> list[str]:
        """Without case, punctuation or addresses on the post's own site."""
        text = text.casefold()
        for site in self._own_sites:
            if site in text:
                first, *rest = text.replace("www." + site, site).split(site)
                text = " ".join([first, *(_LEADING_PATH.sub("", part) for part in rest)])
        return _WORD.findall(text)
