"""Which feed lives where, how it is served, and what changes from round to round."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Protocol

from ops.benchmark.generated import generate
from ops.benchmark.recorded import Recording, repeat
from ops.benchmark.web import Web

SHARED_HOSTS = 20
ON_SHARED_HOSTS = 0.4
WITHOUT_VALIDATORS = 0.25
RESTLESS = 0.4  # Of those without validators.
POSTING = 0.1


class Document(Protocol):
    suffix: str
    published: int

    def post(self) -> None: ...
    def render(self, built: float) -> bytes: ...


@dataclass
class Feed:
    path: str
    url: str
    document: Document
    built: float
    validators: bool = True
    restless: bool = False  # Its build date is new every time.


def count_hosts(feeds: int) -> int:
    return SHARED_HOSTS + feeds - round(ON_SHARED_HOSTS * feeds)


class Workload:
    """Publishes `count` feeds on a web of `count_hosts(count)` hosts. The seed decides all but the dates."""

    def __init__(self, web: Web, count: int, seed: int, recordings: list[Recording] | None = None) -> None:
        self.web = web
        random = Random(seed)
        hosts = list(range(SHARED_HOSTS, web.hosts))
        hosts += [number % SHARED_HOSTS for number in range(count - len(hosts))]
        random.shuffle(hosts)
        documents: Sequence[Document] = (
            repeat(recordings, count) if recordings else generate(random, [web.url(host) for host in hosts])
        )
        self.feeds = []
        for number, (host, document) in enumerate(zip(hosts, documents, strict=True)):
            path = f"/feed-{number}.{document.suffix}"
            self.feeds.append(Feed(path, web.url(host, path), document, built=time.time() - 3600))

        plain = random.sample(self.feeds, round(WITHOUT_VALIDATORS * count))
        for rank, feed in enumerate(plain):
            feed.validators = False
            feed.restless = rank < RESTLESS * len(plain)
        self._turns = cycle(random.sample(self.feeds, count))
        for feed in self.feeds:
            self._publish(feed)

    @property
    def urls(self) -> list[str]:
        return [feed.url for feed in self.feeds]

    @property
    def entries(self) -> int:
        """How many have been published so far."""
        return sum(feed.document.published for feed in self.feeds)

    def advance(self) -> None:
        """Prepare a steady round."""
        posting = list(islice(self._turns, round(POSTING * len(self.feeds))))
        for feed in posting:
            feed.document.post()
        for feed in posting + [feed for feed in self.feeds if feed.restless]:
            feed.built = max(time.time(), feed.built + 1)
            self._publish(feed)

    def give_all_validators(self) -> None:
        """After one more round, in which fetchers learn them, every answer is 304."""
        for feed in self.feeds:
            if not feed.validators:
                feed.validators, feed.restless = True, False
                self._publish(feed)

    def _publish(self, feed: Feed) -> None:
        self.web.publish(feed.path, feed.document.render(feed.built), feed.validators)
