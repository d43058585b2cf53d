"""What a check hands to the recorder."""

from dataclasses import dataclass

from crawler.checking.link_header import NO_LINKS
from crawler.entries.documents import Snapshot
from crawler.model import Answer, Feed, HubLinks, Reading, SecondTry


@dataclass(slots=True)
class Attempt:
    feed: Feed
    answer: Answer
    started_at: float
    seconds: float = 0.0
    reading: Reading | None = None
    previous: Snapshot | None = None
    header_links: HubLinks = NO_LINKS
    # Its share of the memory for parsing, which it keeps until it is stored.
    reserved_bytes: int = 0
    lease: int = 0
    egress: str = ""
    second_try: SecondTry | None = None
