"""An app that reads only the event log keeps a true copy of real podcasts."""

import re
from collections import Counter

from tests.entries.corpus import FILES, moved, needs_corpus, served
from tests.support.web import serving


class Mirror:
    """The app. It is told of a show when it subscribes, and of all else by events."""

    def __init__(self, api):
        self.api, self.cursor = api, None
        self.shows, self.episodes = {}, {}

    def subscribe(self, url):
        answer = self.api.post("/v1/subscriptions", json={"reader": "me", "url": url, "wait": 30})
        self._keep_show(answer.raise_for_status().json())

    def catch_up(self):
        """Returns how many events of each type there were."""
        types = Counter()
        while True:
            page = self.api.get("/v1/events", params={"after": self.cursor} if self.cursor else {}).json()
            if page["next"] == self.cursor:
                return types
            self.cursor = page["next"]
            for event in page["events"]:
                types[event["type"]] += 1
                self._apply(event)

    def _apply(self, event):
        if event["type"] == "feed.merged":
            self.shows.pop(event["feed_id"], None)
            for old_id in event["entry_map"]:
                self.episodes.pop(int(old_id), None)
        if "entry" in event:
            self.episodes[event["entry"]["id"]] = episode_of(event["entry"])
        else:
            self._keep_show(event["feed"])

    def _keep_show(self, feed):
        self.shows[feed["id"]] = show_of(feed)


def with_new_artwork(body):
    return re.sub(rb'(<itunes:image[^>]*href="|<url>)[^"<]*', rb"\1https://art.example/new.jpg", body)


def without_second_episode(body):
    start, end = [found.span() for found in re.finditer(rb"<item\b.*?</item>", body, re.DOTALL)][1]
    return body[:start] + body[end:]


def show_of(feed):
    return {name: feed[name] for name in ("url", "title", "description", "site_url", "image", "podcast")}


def episode_of(entry):
    """Without `source`, which only repeats the show's title and site."""
    return {name: value for name, value in entry.items() if name != "source"}


@needs_corpus
def test_a_mirror_follows_the_corpus_podcasts(new_crawler, new_origin, stack):
    crawler = new_crawler(policy_overrides={"merge_checks": 1, "merge_after": 0})
    old_host, new_host = new_origin(), new_origin()
    podcasts = [body for body in map(served, FILES) if b"<itunes:category" in body]
    shows = {f"/{number}": body for number, body in enumerate(podcasts)}
    app = Mirror(stack.enter_context(serving(crawler)))

    def subscribe(urls):
        for url in urls:
            crawler.add(url)
        crawler.poll()
        for url in urls:
            app.subscribe(url)

    def publish(change, paths):
        for path in paths:
            shows[path] = change(shows[path])
            old_host.serve(path, shows[path])

    def check():
        crawler.check()
        types = app.catch_up()
        assert app.episodes == {entry["id"]: episode_of(entry) for entry in crawler.entries()}
        assert app.shows == {feed["id"]: show_of(feed) for feed in crawler.feeds()}
        return types

    publish(bytes, shows)
    subscribe([old_host.url(path) for path in shows])
    episodes = check()["entry.created"]

    publish(with_new_artwork, shows)
    assert check()["feed.updated"] == len(shows)

    long_shows = [path for path, body in shows.items() if body.count(b"</item>") > 2]
    publish(without_second_episode, long_shows)
    assert check() == {"entry.removed": len(long_shows)}

    # Some shows have a listener at their new host already, so that their move is a merge.
    known_there = long_shows[::2]
    for path, body in shows.items():
        new_host.serve(path, moved(body))
    subscribe([new_host.url(path) for path in known_there])
    for path in shows:
        old_host.serve(path, status=301, headers={"Location": new_host.url(path)})
    types = check()
    assert (types["feed.merged"], types["feed.moved"]) == (len(known_there), len(shows) - len(known_there))
    assert len(app.episodes) == episodes
    assert sum(bool(episode["removed_at"]) for episode in app.episodes.values()) == len(long_shows)
