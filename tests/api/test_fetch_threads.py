"""Routes that wait for other people's servers have threads of their own."""

import socket
import threading

import pytest

from crawler.jobs.kinds import KINDS
from tests.support.crawler import wait_until

MORE_THAN_THE_DEFAULT_THREADS = 45


def discover(url):
    return f"GET /v1/discover?url={url} HTTP/1.0", ""


def validate(url):
    return "POST /v1/validate HTTP/1.0", f'{{"url": "{url}"}}'


@pytest.mark.parametrize(("ask", "job"), [(discover, "find_feeds"), (validate, "validate")])
def test_slow_sites_hold_up_no_ordinary_request(api, new_origin, stack, ask, job):
    may_answer = threading.Event()

    def slow_page(request):
        may_answer.wait()
        return 200, {}, "<html></html>"

    # Each on a host of its own, as one host is sent only a few requests at a time.
    sites = [new_origin() for _ in range(MORE_THAN_THE_DEFAULT_THREADS)]
    stack.callback(may_answer.set)
    for site in sites:
        site.route("/", slow_page)
        request_line, body = ask(site.url())
        headers = ["Authorization: Bearer test-token", "Content-Type: application/json"]
        lines = [request_line, *headers, f"Content-Length: {len(body)}", "", body]
        caller = stack.enter_context(socket.create_connection((api.base_url.host, api.base_url.port)))
        caller.sendall("\r\n".join(lines).encode())

    # The others wait for a turn, and hold a thread just the same.
    wait_until(lambda: sum(bool(site.requests) for site in sites) == KINDS[job].most_running)
    assert api.get("/v1/feeds").json()["feeds"] == []
    may_answer.set()  # Or the server would wait for these requests' deadline before it stopped.
