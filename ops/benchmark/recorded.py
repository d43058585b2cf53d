"""Real feed files, with the newest entry held back until the feed's turn to post."""

import re
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path

import feedparser

ROOT = re.compile(rb"[^<]*(<[?!][^<]*)*<(rss|feed|rdf:RDF)\b")
ENTRY = re.compile(rb"<(item|entry)[\s>].*?</\1>", re.DOTALL)


@dataclass
class Recording:
    """Posts only once, so it suits up to ten steady rounds."""

    body: bytes
    published: int
    whole_body: bytes
    total: int
    suffix: str = "xml"

    def post(self) -> None:
        self.body, self.published = self.whole_body, self.total

    def render(self, built: float) -> bytes:
        return self.body


def read_recordings(folder: Path) -> list[Recording]:
    """The files on whose number of entries all fetchers can be expected to agree."""
    bodies = (path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())
    return [recording for body in bodies if (recording := _hold_back_newest(body))]


def repeat(recordings: list[Recording], count: int) -> list[Recording]:
    return [replace(recording) for recording in islice(cycle(recordings), count)]


def _hold_back_newest(body: bytes) -> Recording | None:
    parsed = feedparser.parse(BytesIO(body), sanitize_html=False, resolve_relative_uris=False)
    spans = [match.span() for match in ENTRY.finditer(body)]
    keys = {entry.get("id") or entry.get("link") for entry in parsed.entries} - {None, ""}
    if parsed.bozo or not ROOT.match(body) or not 2 <= len(keys) == len(parsed.entries) == len(spans):
        return None
    dates = [entry.get("published_parsed") or entry.get("updated_parsed") or () for entry in parsed.entries]
    start, end = spans[dates.index(max(dates))]
    return Recording(body[:start] + body[end:], len(spans) - 1, body, len(spans))
