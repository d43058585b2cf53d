"""The requests of one check: where they were led, and whether the check must queue for a host on its way."""

import time
from collections.abc import Callable
from dataclasses import replace

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request, Response
from crawler.model import Feed, Hop, Outcome
from crawler.policy import redirects, urls


class Way:
    def __init__(self, feed: Feed, fetch: Callable[[Request], Response]) -> None:
        # These three become the fields of the same names in the check's `Answer`.
        self.visited: tuple[str, ...] = ()
        self.must_queue = False
        self.resume_from: tuple[Hop, ...] = ()
        self._feed = feed
        self._fetch = fetch
        self._is_first = True

    def fetch(self, request: Request) -> Response:
        """If the check's first request is redirected to a busy host, the check is put in that host's queue.

        Later requests wait for the host instead. They follow a page's link, which the queue would not keep.
        """
        if not self._is_first:
            return self._send(request)
        self._is_first = False
        if not redirects.is_queued(self._feed):
            request.waits_for_other_hosts = False
            return self._send(request)
        if hops := redirects.hops_to_resume(self._feed, time.time()):
            response = self._send(replace(request, hops=hops, waits_for_other_hosts=False))
            if not redirects.may_have_expired(hops[-1][1], response.status):
                return response
            self.visited = ()
        # The check has queued once and must start again, so this time it waits for each host on its way.
        return self._send(request)

    def _send(self, request: Request) -> Response:
        if request.url != self._feed.url:
            self.visited += (request.url,)
        try:
            response = self._fetch(request)
        except FetchError as error:
            self._add(error.hops)
            if error.outcome is Outcome.POSTPONED and not request.waits_for_other_hosts:
                self._queue(request, error)
            raise
        self._add(response.hops)
        return response

    def _add(self, hops: list[Hop]) -> None:
        if hops:
            self.visited += tuple(url for _, url in hops)

    def _queue(self, request: Request, error: FetchError) -> None:
        # The feed's own host is queued for too, if the redirect has used up its rate limit.
        got_further = len(error.hops) > len(request.hops) and error.is_resumable
        if got_further or (error.hops and urls.budget_host_of(self.visited[-1]) != self._feed.host):
            self.must_queue = True
            self.resume_from = tuple(error.hops) if error.is_resumable else ()
