"""A model web: sites that publish, edit, pull, move, and send their readers to one another."""

import threading
import time
from dataclasses import dataclass, field
from hashlib import sha256

from tests.support.documents import item, rss

WORDS = [sha256(bytes([number])).hexdigest()[:6] for number in range(256)]


@dataclass
class Post:
    title: str
    slug: str
    date: int
    text: str
    pulled: bool = False


@dataclass(eq=False)
class Site:
    name: str
    is_private: bool
    # The last is live. The others redirect to it.
    addresses: list[str] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    # The site that it has sent its readers to for good.
    successor: "Site | None" = None

    def live_site(self):
        return self.successor.live_site() if self.successor else self

    def with_successors(self):
        return [self, *(self.successor.with_successors() if self.successor else ())]

    def listed(self):
        return [post for post in reversed(self.posts) if not post.pulled]


class Web:
    def __init__(self, random, origins, *, sites):
        self._random = random
        self._origins = origins
        self.lock = threading.Lock()
        self.sites = [Site(f"s{number}", is_private=number % 6 == 5) for number in range(sites)]
        for site in self.sites:
            self._give_address(site)
            for _ in range(3):
                self._publish(site)

    def step(self):
        changes = {self._publish: 10, self._edit: 4, self._pull: 2, self._move: 1, self._hand_over: 0.4}
        [change] = self._random.choices(list(changes), list(changes.values()))
        with self.lock:
            change(self._random.choice([site for site in self.sites if not site.successor]))

    def _publish(self, site):
        slug = f"{site.name}-{len(site.posts)}"
        date = max([int(time.time()) - 600, *(post.date + 1 for post in site.posts)])
        site.posts.append(Post(f"{slug} {self._words(4)}", slug, date, self._words(30)))

    def _edit(self, site):
        self._random.choice(site.listed()).text += " " + self._words(3)

    def _pull(self, site):
        if len(site.listed()) > 3:
            self._random.choice(site.listed()).pulled = True

    def _move(self, site):
        if not site.is_private and len(site.addresses) < 3:
            self._give_address(site)

    def _hand_over(self, site):
        others = [
            each for each in self.sites if each is not site and not each.successor and not each.is_private
        ]
        if len(others) > 2 and not site.is_private:
            site.successor = self._random.choice(others)

    def _give_address(self, site):
        origin = self._random.choice(self._origins)
        path = f"/{site.name}/{len(site.addresses)}"
        address = origin.url(path) + ("?token=0123456789abcdef" if site.is_private else "")
        site.addresses.append(address)
        origin.route(path, lambda request: self._answer(site, address, request))

    def _answer(self, site, address, request):
        with self.lock:
            live_address = site.live_site().addresses[-1]
            if address != live_address:
                return 301, {"Location": live_address}, ""
            body = rss(*(self._item(site, post) for post in site.listed()), title=site.name)
        tag = f'"{sha256(body.encode()).hexdigest()[:16]}"'
        is_unchanged = tag in request.headers.get("If-None-Match", "")
        return (304 if is_unchanged else 200), {"ETag": tag}, body

    def _item(self, site, post):
        """Each move changes every link. Half of the sites count their guids from 0."""
        link = f"https://{site.name}-{len(site.addresses)}.example/{post.slug}"
        guid = link if self.sites.index(site) % 2 else f"post-{post.slug.partition('-')[2]}"
        return item(guid=guid, link=link, title=post.title, date=post.date, description=post.text)

    def _words(self, count):
        return " ".join(self._random.choices(WORDS, k=count))
