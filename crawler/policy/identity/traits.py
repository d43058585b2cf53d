"""What a post keeps when its addresses change, in a form that can be compared."""

import re
from functools import cached_property
from html import unescape
from itertools import pairwise

from crawler.model import Entry
from crawler.policy.hashing import digest
from crawler.policy.links import comparable, file_name, site_and_path

# In letters. Shorter texts, such as "New comic", recur by chance.
SENTENCE = 15
LONG_TEXT = 100
# A text is another text if it shares less than this of its word pairs.
SHARED_WORDING = 0.5
# Posts with different titles may share a long footer, so more is asked of them.
MOST_WORDING = 0.8
# Lengths below this are placeholders, and not a file's size.
REAL_FILE_LENGTH = 10_000

_TAG = re.compile(r"<[^>]*>|&\w+;")
_PICTURE = re.compile(r'<img\b[^>]*? src="([^"]*)"')
_LEADING_PATH = re.compile(r"\A/[!-~]*")
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")


class Traits:
    """Each is worked out when first needed: most comparisons end at the title or the date."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.date = entry.published_at
        self.guid, self.link = comparable(entry.guid), comparable(entry.url)
        self.site, self.path = site_and_path(entry.url)

    @cached_property
    def title_words(self) -> list[str]:
        return self._words(unescape(self.entry.title or ""))

    @cached_property
    def title(self) -> str:
        return " ".join(self.title_words) or self.entry.title or ""

    @cached_property
    def text(self) -> str:
        return "".join(self._text_words())

    @cached_property
    def pictures(self) -> tuple[str, ...]:
        return tuple(map(file_name, _PICTURE.findall(self.entry.content_html or "")))

    @cached_property
    def files(self) -> tuple[str, ...]:
        return tuple(file_name(enclosure.url) for enclosure in self.entry.enclosures)

    @cached_property
    def recording(self) -> int | str | None:
        """Its audio or video file's size, which a new host keeps, or else that file's address."""
        for enclosure in self.entry.enclosures:
            if (enclosure.type or "").startswith(("audio", "video")):
                is_real = (enclosure.length or 0) >= REAL_FILE_LENGTH
                return enclosure.length if is_real else comparable(enclosure.url)
        return None

    @cached_property
    def content(self) -> int | None:
        """A hash of the title, date and text, and of the files where those say too little."""
        is_dated = self.date is not None
        pictures = () if is_dated and len(self.text) >= SENTENCE else self.pictures
        if not (self.title or self.text or pictures):
            return None
        return digest(self.title, self.date, self.text, *pictures, *(() if is_dated else self.files))

    @property
    def lasting_key(self) -> int | None:
        """What retention leaves of an entry, so that it is still known after its site has moved."""
        if self.content is None:
            return None
        return digest("content", self.content, self.path if self.date is None else "")

    def shares_wording(self, other: "Traits", at_least: float = SHARED_WORDING) -> bool:
        if self.text == other.text:
            return bool(self.text)
        ours, theirs = set(pairwise(self._text_words())), set(pairwise(other._text_words()))
        shared = len(ours & theirs)
        return shared > 0 and shared >= at_least * min(len(ours), len(theirs))

    def _text_words(self) -> list[str]:
        return self._words(_TAG.sub(" ", self.entry.content_html or ""))

    def _words(self, text: str) -> list[str]:
        """Without case, punctuation or addresses on the post's own site."""
        text = text.casefold()
        for site in (self.site, site_and_path(self.entry.guid)[0]):
            if site and site in text:
                first, *rest = text.replace("www." + site, site).split(site)
                text = " ".join([first, *(_LEADING_PATH.sub("", part) for part in rest)])
        return _WORD.findall(text)
