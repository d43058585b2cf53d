"""Seeded histories of sites that post, edit and move, all mixed."""

import random
from collections import Counter
from dataclasses import dataclass, field

from crawler.model import HOUR
from tests.support.documents import item, rss

DATE = 1_700_000_000
WORDS = ["weir", "mill", "river", "heron", "meadow", "boat", "rope", "lock", "barge", "reed", "bank", "eel"]


@dataclass
class Site:
    rng: random.Random
    window: int
    # Whether every post has one title, and whether every post has one text.
    one_title: bool
    one_text: bool
    addresses: int = 0
    name: int = 0
    texts: list[str] = field(default_factory=list)
    shown: set[int] = field(default_factory=set)

    def go_on(self):
        for _ in range(self.rng.choice([0, 1, 1, 2, 7])):
            self.texts.append("The same." if self.one_text else " ".join(self.rng.choices(WORDS, k=12)))
        happening = self.rng.choice(["nothing", "edit", "new paths", "new name"])
        self.addresses += happening.startswith("new")
        self.name += happening == "new name"
        # An edit is made to a post that is listed, since one made unseen amid a move leaves no evidence.
        if happening == "edit" and self.texts:
            self.texts[-1] += " Corrected."

    def document(self):
        numbers = range(len(self.texts))[-self.window - self.rng.choice([0, 0, 5]) :]
        self.shown |= set(numbers)
        return rss(*map(self._item, reversed(numbers)))

    def _item(self, number):
        link = f"https://site{self.name}.example/{self.addresses}/{number}"
        return item(
            guid=f"{self.addresses}-{number}",
            link=link,
            title="Bulletin" if self.one_title else f"Post {number}",
            date=DATE + number * HOUR,
            description=f'<p>{self.texts[number]} <a href="{link}">More</a></p>',
        )


def test_each_post_is_created_exactly_once(crawler, origin):
    rng = random.Random(13)
    sites = {
        crawler.add(origin.url(f"/{number}")): Site(rng, rng.randint(1, 6), number % 2, number % 4 > 1)
        for number in range(24)
    }
    for _ in range(10):
        for number, site in enumerate(sites.values()):
            site.go_on()
            origin.serve(f"/{number}", site.document())
        crawler.check()
    created = Counter(event["feed_id"] for event in crawler.events("entry.created"))
    for feed_id, site in sites.items():
        dates = {entry["published_at"] for entry in crawler.entries(feed_id=feed_id)}
        assert created[feed_id] == len(dates) == len(site.shown), site
