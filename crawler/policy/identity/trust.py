"""How much a likeness between two posts proves, going by what their feed has done lately.

A link proves little in a feed that gives it to every post, and so does a footer that all its texts have.
Nothing here is stored, so a feed is trusted again once its accidents are no longer among its latest posts.
A `trait` is the name of an attribute of `Traits`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from statistics import median

from crawler.policy.identity.traits import SENTENCE, Traits

# How many of the feed's posts show how alike its posts usually are.
SAMPLE = 6


class Trust:
    def __init__(
        self, items: Sequence[Traits], stored: Sequence[Traits], pairs: Iterable[tuple[Traits, Traits]]
    ) -> None:
        """`pairs` are the items and stored entries that might be one post."""
        self._items, self._stored = items, stored
        self._counts: dict[str, Counter[Hashable]] = {}
        self._totals: dict[str, int] = {}
        self._usual: dict[Hashable, float] = {}
        # Under "guid" and "link": the items that share that with a stored entry, and those of them that
        # also share its title, date or text.
        self._named = defaultdict[str, set[Traits]](set)
        self._steady = defaultdict[str, set[Traits]](set)
        # By old site and new site, which may be the same: the titles of the posts that seem to have moved.
        self._movers = defaultdict[tuple[str, str], set[str]](set)
        for item, entry in pairs:
            self._observe(item, entry)

    def rarity(self, trait: str, post: Traits) -> float:
        """1 if no other post has this post's value, a half if one other has, and so on."""
        return 1 / (self._count(trait)[getattr(post, trait)] or 1)

    def distinct(self, trait: str) -> int:
        return len(self._count(trait))

    def in_name(self, trait: str, post: Traits) -> float:
        """How surely this post's guid or link stands for one post, from 0 to 1."""
        # With one post to go by, this is a half. With twelve that each have their own, it is nearly 1.
        distinct = max(0.5, self.distinct(trait) / (self._totals[trait] + 1))
        # When many posts are wholly rewritten at once, their names are only places in a list.
        steady = min(1, (len(self._steady[trait]) + 1) / (len(self._named[trait]) or 1))
        return distinct * steady * self.rarity(trait, post)

    def beyond_usual(self, likeness: Callable[[Traits, Traits], float], item: Traits, entry: Traits) -> float:
        """A likeness from 0 to 1, where 0 is as alike as any two of the feed's posts."""
        if likeness not in self._usual:
            sample = [likeness(*pair) for pair in pairwise(self._stored[-SAMPLE:])]
            self._usual[likeness] = min(median(sample or [0]), 0.9)
        usual = self._usual[likeness]
        return max(0, (likeness(item, entry) - usual) / (1 - usual))

    def movers(self, item: Traits, entry: Traits) -> int:
        return len(self._movers[entry.site, item.site])

    def _count(self, trait: str) -> Counter[Hashable]:
        if trait not in self._counts:
            # A post may be among both the items and the entries, so each value counts by the larger.
            value = attrgetter(trait)
            items, stored = (
                Counter(filter(None, map(value, posts))) for posts in (self._items, self._stored)
            )
            self._counts[trait] = items | stored
            self._totals[trait] = self._counts[trait].total()
        return self._counts[trait]

    def _observe(self, item: Traits, entry: Traits) -> None:
        same_title, same_date = item.title == entry.title != "", item.date == entry.date is not None
        for trait in ("guid", "link"):
            if getattr(item, trait) == getattr(entry, trait) != "":
                self._named[trait].add(item)
                if same_title or same_date or item.text == entry.text != "":
                    self._steady[trait].add(item)
        if item.site != entry.site:
            has_moved = same_title or same_date or item.path == entry.path != ""
        else:
            same_text = item.date == entry.date and item.text == entry.text and len(item.text) >= SENTENCE
            has_moved = item.link != entry.link and same_title and (same_date or same_text)
        if has_moved:
            self._movers[entry.site, item.site].add(item.title or item.path)
