"""An app on the API: its readers' doings, and its copies of the entries."""

import time
from collections import Counter

import httpx


class Api:
    """Tries again through an outage, and keeps the time of each server error."""

    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.client = httpx.Client(base_url=f"{url}/v1", headers=headers, trust_env=False, timeout=90)
        self.server_errors = []

    def call(self, method, path, **options):
        """The answer's JSON, or None if what was named is not there."""
        give_up_at = time.monotonic() + 120
        while time.monotonic() < give_up_at:
            began = time.monotonic()
            try:
                response = self.client.request(method, path, **options)
            except httpx.TransportError:
                time.sleep(0.2)
                continue
            if response.status_code >= 500:
                self.server_errors.append((began, time.monotonic(), method, path, response.text))
                time.sleep(0.2)
                continue
            assert response.is_success or response.status_code == 404, (method, path, response.text)
            return response.json() if response.is_success and response.content else None
        raise TimeoutError(f"{method} {path}")

    def entries(self, **params):
        page = {"entries": [], "next": None}
        found = []
        while page := self.call("GET", "/entries", params=params | {"limit": 500}):
            found += page["entries"]
            if page["next"] is None:
                break
            params["before"] = page["next"]
        return found


class Reader:
    def __init__(self, name, random, web, api):
        self.name, self._random, self._web, self._api = name, random, web, api
        # Since they were last forgotten: the sites that they asked for, and the feeds that they were given.
        self.sites = set()
        self.feed_ids = set()

    def step(self):
        acts = {self._subscribe: 10, self._leave: 3, self._repoint: 3, self._erase: 1, self._be_forgotten: 1}
        [act] = self._random.choices(list(acts), list(acts.values()))
        act()

    def subscriptions(self):
        page = self._api.call("GET", "/subscriptions", params={"reader": self.name, "limit": 500})
        return [each["feed"] for each in page["subscriptions"]] if page else []

    def _subscribe(self):
        sites = self._random.sample(self._web.sites, self._random.randint(1, 3))
        self.sites.update(sites)
        wanted = [{"url": self._random.choice(site.addresses)} for site in sites]
        answer = self._api.call(
            "POST", "/subscriptions/bulk", json={"reader": self.name, "subscriptions": wanted}
        )
        self.feed_ids.update(result["feed_id"] for result in answer["results"])

    def _leave(self):
        if feed := self._own_feed():
            self._api.call("DELETE", "/subscriptions", params={"reader": self.name, "feed": feed["id"]})

    def _repoint(self):
        """To where its redirects lead."""
        if feed := self._own_feed():
            [site] = (site for site in self._web.sites if f"/{site.name}/" in feed["url"])
            self._api.call("PATCH", f"/feeds/{feed['id']}", json={"url": site.live_site().addresses[-1]})

    def _erase(self):
        if feed := self._own_feed():
            self._api.call("DELETE", f"/feeds/{feed['id']}")

    def _be_forgotten(self):
        self._api.call("DELETE", f"/readers/{self.name}")
        self.sites.clear()
        self.feed_ids.clear()

    def _own_feed(self):
        feeds = self.subscriptions()
        return self._random.choice(feeds) if feeds else None


class Mirror:
    """The entries, kept from events alone, as the reader's guide says."""

    def __init__(self):
        self.entries = {}
        self.merged_into = {}
        self.created = Counter()
        self.events = {}
        self.last_cursor = None

    def apply(self, events):
        for event in events:
            if event["cursor"] not in self.events:  # A webhook's batch may come twice.
                self.events[event["cursor"]] = event
                self._apply(event)

    def _apply(self, event):
        if event["type"] == "feed.merged":
            self.merged_into.setdefault(event["feed_id"], event["merged_into"])
            for old_id in event["entry_map"]:
                self.entries.pop(int(old_id), None)
        elif entry := event.get("entry"):
            self.created[event["entry_id"]] += event["type"] == "entry.created"
            self.entries[event["entry_id"]] = entry | {"id": event["entry_id"], "feed_id": event["feed_id"]}

    def lineage(self, feed_id):
        """The feed, and each that it has become."""
        return [feed_id, *(self.lineage(self.merged_into[feed_id]) if feed_id in self.merged_into else ())]

    def of_feeds(self, given_ids, live_ids):
        """The entries for someone who was given these feeds, of which those live ones remain."""
        # A live feed that they were never given is one that `feed.split` has moved them to.
        lineages = [self.lineage(feed_id) for feed_id in given_ids | live_ids]
        held = {feed_id for lineage in lineages if lineage[-1] in live_ids for feed_id in lineage}
        return [entry for entry in self.entries.values() if entry["feed_id"] in held]
