"""A scripted hub, and a subscriber that a test can take one step at a time."""

import hmac
from urllib.parse import parse_qsl
from xml.sax.saxutils import quoteattr

import httpx

from crawler.websub.report import describe, describe_feed
from crawler.websub.review import review_hubs
from tests.support.documents import rss

# One for all the tests: making a client loads the root certificates.
http = httpx.Client(trust_env=False, timeout=60, limits=httpx.Limits(max_keepalive_connections=0))


class Hub:
    """As it starts, it verifies before it answers and signs with SHA-1."""

    def __init__(self, origin, lease=86400):
        self.origin, self.url, self.lease = origin, origin.url("/hub"), lease
        self.verifies = True
        self.answer = 202, {}, b""
        self.forms = []
        # By topic, the form of each verified subscription.
        self.subscriptions = {}
        origin.route("/hub", self.handle)

    @property
    def modes(self):
        return [form["hub.mode"] for form in self.forms]

    def handle(self, request):
        form = dict(parse_qsl(request.body.decode()))
        self.forms.append(form)
        if "hub.verify" not in form:
            return 400, {}, b"hub.verify is empty"
        if self.verifies and self.answer[0] < 300:
            self.verify()
        return self.answer

    def verify(self, **changes):
        form = self.forms[-1]
        query = {"mode": form["hub.mode"], "topic": form["hub.topic"], "challenge": "c+1/="}
        query |= {"lease_seconds": self.lease} | changes
        parameters = {f"hub.{name}": value for name, value in query.items() if value is not None}
        response = http.get(form["hub.callback"], params=parameters)
        if response.status_code == 200 and response.text == query["challenge"]:
            self.subscriptions.pop(form["hub.topic"], None)
            if query["mode"] == "subscribe":
                self.subscriptions[form["hub.topic"]] = form
        return response

    def push(self, body, algorithm="sha1", *, form=None, secret=None, charset="utf-8"):
        """Deliver to the latest subscriber. With no algorithm, the push is unsigned."""
        form = form or [each for each in self.forms if "hub.secret" in each][-1]
        body, headers = body.encode(charset), {"Content-Type": f"application/rss+xml; charset={charset}"}
        if algorithm:
            signature = hmac.digest((secret or form["hub.secret"]).encode(), body, algorithm).hex()
            headers["X-Hub-Signature"] = f"{algorithm}={signature}"
        return http.post(form["hub.callback"], content=body, headers=headers)


def links(hub, topic):
    return "".join(
        f'<atom:link xmlns:atom="http://www.w3.org/2005/Atom" rel="{relation}" href={quoteattr(url)}/>'
        for relation, url in (("hub", hub), ("self", topic))
        if url
    )


class Site:
    """A publisher with one feed and a hub, and the crawler that reads it."""

    def __init__(self, crawler, origin, hub):
        self.crawler, self.services, self.origin, self.hub = crawler, crawler.services, origin, hub
        self.url = self.topic = origin.url("/feed")

    def publish(self, *items):
        self.origin.serve("/feed", rss(*items, head=links(self.hub.url, self.topic)))

    def subscribe(self, *items, **options):
        self.publish(*items or [1])
        self.crawler.add(self.url, **options)
        self.crawler.poll()
        self.review()
        return self

    def review(self):
        done = review_hubs(self.services)
        self.crawler.run_jobs()
        return done

    @property
    def is_stretched(self):
        return "WebSub" in self.crawler.feed()["reason"]

    @property
    def is_due(self):
        return self.crawler.status()["due"] > 0

    @property
    def summary(self):
        return describe_feed(self.services, self.crawler.feed())["summary"]

    @property
    def counts(self):
        return describe(self.services)
