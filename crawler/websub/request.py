"""One request to a hub, to subscribe or to unsubscribe."""

import time
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request, Response
from crawler.formats.errors import Unreadable
from crawler.formats.html import plain_text
from crawler.model import InvalidInput, Outcome
from crawler.policy import answers, urls
from crawler.policy.words import printable
from crawler.services import Services
from crawler.websub import records
from crawler.websub.callbacks import Callback
from crawler.websub.subscription import LEASE, SecretExposed, Subscription

TIMEOUT = 20.0
REDIRECTS = (301, 302, 307, 308)
# How much of a refusal's body is read for its reason, and how much of that reason is kept.
REFUSAL_BYTES = 16 * 1024
LONGEST_REASON = 300


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Outcome
    error: str | None = None
    # Whether the hub itself said no. After a timeout it may still verify.
    refused: bool = False
    retry_after: float | None = None


@dataclass(frozen=True, slots=True)
class HubRequest:
    services: Services
    callback: Callback
    subscription: Subscription

    def send(self, *, had_tls: bool) -> Reply:
        """With `had_tls`, the running lease was asked for over TLS, so this one never falls back to HTTP."""
        hub = urls.normalise(self.subscription.hub)
        try:
            is_confidential = self._is_confidential(hub)
        except FetchError as error:
            return Reply(error.outcome, str(error))
        if is_confidential or urlsplit(hub).port is not None:
            return self._post(hub)
        # Many feeds still name the http:// address of a hub that has long had TLS.
        reply = self._post(hub.replace("http", "https", 1))
        if had_tls or reply.outcome in (Outcome.OK, Outcome.THROTTLED, Outcome.POSTPONED):
            return reply
        return self._post(hub)

    def _post(self, url: str) -> Reply:
        try:
            response = self._follow_redirects(url)
        except FetchError as error:
            return Reply(error.outcome, str(error))
        except InvalidInput:
            return Reply(Outcome.BAD_REDIRECT, "the hub redirected to an unusable URL", refused=True)
        body = response.body.take()
        if 200 <= response.status < 300:
            return Reply(Outcome.OK)
        refusal = f"the hub answered HTTP {response.status}"
        if reason := hubs_own_words(_text_of(response, body), self.subscription):
            refusal += f": {reason}"
        outcome = answers.outcome_of(response.status, response.headers, b"")
        retry_after = answers.retry_after(response.headers, time.time())
        return Reply(outcome, refusal, refused=True, retry_after=retry_after)

    def _follow_redirects(self, url: str) -> Response:
        """The client would follow them too, but we must see each address before the secret goes to it."""
        request = Request(
            url,
            "POST",
            {"Content-Type": "application/x-www-form-urlencoded"},
            urlencode(self._form()).encode(),
            limit="max_push_bytes",
            follow_redirects=False,
            timeout=min(TIMEOUT, self.services.settings.fetch_timeout),
        )
        redirects_left = self.services.settings.max_redirects
        while True:
            if not self._is_confidential(request.url):
                records.apply(self.services.redis, self.callback, SecretExposed())
            response = self.services.fetch(request)
            if response.status not in REDIRECTS or "location" not in response.headers or not redirects_left:
                return response
            response.body.take()
            request.url = urls.follow(request.url, response.headers["location"])
            redirects_left -= 1

    def _form(self) -> dict[str, str]:
        form = {
            "hub.mode": self.subscription.mode,
            "hub.topic": self.subscription.topic,
            "hub.callback": self.subscription.callback,
            "hub.verify": "async",  # PubSubHubbub 0.3 hubs insist on it, and the others ignore it.
        }
        if self.subscription.mode == "subscribe":
            form |= {"hub.secret": self.subscription.secret, "hub.lease_seconds": str(LEASE)}
        return form

    def _is_confidential(self, url: str) -> bool:
        """Would a request go over TLS, or stay inside the operator's own networks?"""
        networks = self.services.settings.allow_networks
        if url.startswith("https:") or not networks:
            return url.startswith("https:")
        guard = next(iter(self.services.clients.values())).route.guard
        addresses = guard.addresses(urls.hostname(url), TIMEOUT)
        return all(any(ip_address(address) in network for network in networks) for address in addresses)


def hubs_own_words(text: str, subscription: Subscription) -> str:
    """A hub's reason as one short line. Hubs quote the request, so its credentials are taken out."""
    token = subscription.callback.rpartition("/")[2]
    text = text.replace(token, "…").replace(subscription.secret, "…")
    return printable(" ".join(text.split()), limit=LONGEST_REASON)


def _text_of(response: Response, body: bytes) -> str:
    text = body[:REFUSAL_BYTES].decode(errors="replace")
    # PHP calls everything text/html, so a tag must be there too.
    is_page = "html" in response.headers.get("content-type", "") and "</" in text
    try:
        return plain_text(text) if is_page else text
    except Unreadable:
        return ""
