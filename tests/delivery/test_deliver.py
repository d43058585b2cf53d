"""Webhooks, against real endpoints."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from crawler.delivery import manage
from crawler.delivery import queries as webhook_queries
from crawler.delivery.deliver import deliver_webhooks
from crawler.maintenance.housekeeping import keep_house
from crawler.model import DAY, HOUR, InvalidInput
from crawler.store.jobs import LEASE
from crawler.store.views import rfc3339
from tests.support.crawler import InlineJobs, wait_until
from tests.support.documents import item, rss


def drain(services):
    """One round of beat, in the test's own thread."""
    services.jobs = InlineJobs(services)
    deliver_webhooks(services)
    services.jobs.dispatch()


def health(crawler):
    with crawler.db.read() as tx:
        return webhook_queries.health(tx)


def stall(hook):
    """Make the endpoint's next answer wait until the returned event is set."""
    go_on = threading.Event()

    def answer(request):
        hook.answer(200)
        go_on.wait(60)
        return 200, {}, b""

    hook.origin.route("/hook", answer)
    return go_on


def test_events_arrive_signed_batched_and_in_order_from_one_chore(each_crawler, connect, announce):
    announce(each_crawler)
    hook = connect(each_crawler)
    assert deliver_webhooks(each_crawler.services) == {"queued": 0}
    announce(each_crawler, 250, note="é")
    assert hook.view()["lag_events"] == 250
    deliver_webhooks(each_crawler.services)
    wait_until(lambda: hook.view()["lag_events"] == 0)
    assert hook.sizes() == [100, 100, 50]
    assert hook.verified_events() == each_crawler.events()[1:]
    assert "secret" not in hook.view()


def test_a_failed_batch_is_retried_unchanged_with_back_off(each_crawler, connect, announce, clock):
    hook, services = connect(each_crawler), each_crawler.services
    hook.answer(500)
    announce(each_crawler, 2)
    for _ in range(9):
        clock(HOUR)
        drain(services)
    announce(each_crawler)
    clock(200)
    assert deliver_webhooks(services) == {"queued": 0}
    view = hook.view()
    assert view["retry_at"] > rfc3339(time.time())
    assert (
        view.items() >= {"state": "failing", "failures": 9, "last_error": "HTTP 500", "lag_events": 3}.items()
    )
    assert health(each_crawler) == pytest.approx(
        {"webhooks": 1, "failing": 1, "disabled": 0, "lag_events": 3, "lag_seconds": 9 * HOUR + 200}, rel=0.01
    )

    hook.answer(204)
    clock(60)
    drain(services)
    assert hook.sizes() == [2] * 10 + [1]
    assert len(set(hook.message_ids()[:10])) == 1 and len(set(hook.message_ids())) == 2
    assert hook.view().items() >= {"state": "active", "failures": 0, "lag_seconds": 0}.items()


def test_retry_after_is_honoured_and_a_change_ends_the_wait(crawler, connect, announce, clock):
    hook = connect(crawler)
    hook.answer(429, {"Retry-After": "600"})
    announce(crawler)
    drain(crawler.services)
    clock(500)
    drain(crawler.services)
    assert hook.sizes() == [1]
    hook.origin.serve("/moved")
    hook.api.patch(hook.path, json={"url": hook.origin.url("/moved")})
    drain(crawler.services)
    assert len(hook.origin.hits("/moved")) == 1


@pytest.mark.parametrize(("status", "tries"), [(410, 1), (503, 8), (307, 8)])
def test_a_disabled_webhook_loses_nothing(crawler, connect, announce, clock, status, tries):
    hook = connect(crawler)
    hook.answer(status, {"Location": "/elsewhere"})
    announce(crawler)
    for _ in range(10):
        drain(crawler.services)
        clock(DAY)
    assert (len(hook.origin.requests), hook.view()["state"]) == (tries, "disabled")
    assert health(crawler).items() >= {"disabled": 1, "failing": 0, "lag_events": 0}.items()

    hook.answer(200)
    hook.api.patch(hook.path, json={"enabled": True})
    drain(crawler.services)
    assert (hook.batches()[tries:], hook.view()["state"]) == ([crawler.events()], "active")


def test_a_webhook_that_retention_overtook_stops_until_it_is_replayed(crawler, connect, announce, clock):
    hook = connect(crawler)
    announce(crawler)
    clock(31 * DAY)
    announce(crawler, 2)
    keep_house(crawler.services)
    drain(crawler.services)
    assert (hook.sizes(), hook.view()["state"]) == ([], "disabled")
    assert "left the log" in hook.view()["last_error"]
    hook.api.post(hook.path + "/replay", json={"after": None})
    drain(crawler.services)
    assert hook.sizes() == [2]


def test_a_replay_survives_a_delivery_in_flight_and_has_new_ids(each_crawler, connect, announce):
    announce(each_crawler, 3)
    first = each_crawler.events()[0]["cursor"]
    hook = connect(each_crawler, after=first)
    go_on = stall(hook)
    with ThreadPoolExecutor() as pool:
        pool.submit(drain, each_crawler.services)
        wait_until(hook.requests)
        assert hook.api.post(hook.path + "/replay", json={"after": "99-0000abcd"}).status_code == 409
        hook.api.post(hook.path + "/replay", json={"after": first})
        go_on.set()
    assert hook.batches() == [each_crawler.events()[1:]] * 2
    assert len(set(hook.message_ids())) == 2


def test_batches_shrink_to_what_the_endpoint_accepts(crawler, connect, announce):
    hook = connect(crawler)
    hook.origin.route("/hook", lambda request: (413 if len(request.body) > 250_000 else 200, {}, b""))
    announce(crawler, 6, padding="x" * 100_000)
    drain(crawler.services)
    assert hook.sizes() == [5, 2, 2, 2]


def test_a_slow_or_dead_endpoint_delays_no_other(crawler, connect, announce):
    slow = connect(crawler)
    dead, good = connect(api=slow.api), connect(api=slow.api)
    go_on = stall(slow)
    dead.origin.__exit__()
    for _ in range(2):
        announce(crawler)
        wait_until(lambda: deliver_webhooks(crawler.services) and good.view()["lag_events"] == 0)
    wait_until(lambda: slow.requests() and dead.view()["last_error"])
    assert (len(slow.requests()), slow.view()["lag_events"]) == (1, 2)
    go_on.set()
    wait_until(lambda: slow.view()["lag_events"] == 0)


def test_a_silent_endpoint_times_out(new_crawler, connect, announce):
    crawler = new_crawler(fetch_timeout=0.2)
    hook = connect(crawler)
    go_on = stall(hook)
    announce(crawler)
    drain(crawler.services)
    go_on.set()
    assert hook.view()["last_error"] == "no answer in 0.2 s"


def test_one_worker_delivers_at_a_time_and_one_that_lost_its_lease_writes_nothing(
    each_crawler, connect, announce, clock
):
    hook, services = connect(each_crawler), each_crawler.services
    go_on = stall(hook)
    announce(each_crawler)
    with ThreadPoolExecutor() as pool:
        pool.submit(drain, services)
        wait_until(hook.requests)
        announce(each_crawler, 2)
        drain(services)
        assert hook.sizes() == [1]
        clock(LEASE + 1)
        drain(services)
        go_on.set()
    assert (hook.sizes(), hook.view()["lag_events"]) == ([1, 1, 2], 0)


def test_a_webhook_may_be_on_loopback_though_feeds_may_not(new_crawler, connect, announce):
    crawler = new_crawler(allow_networks="")
    hook = connect(crawler)
    announce(crawler)
    drain(crawler.services)
    assert hook.sizes() == [1]
    assert [hook.api.delete(hook.path).status_code for _ in range(2)] == [204, 404]


def test_an_unusable_url_is_refused_at_once(crawler):
    # Registering only looks the name up, here in a stub: nothing is sent.
    guard = crawler.services.webhook_client.route.guard
    guard.__init__(resolver=lambda name: ["fe80::1"], internal=True)
    for url, cause in [("http://app.example/", "link-local"), ("app", "http://"), ("x" * 9000, "longer")]:
        with pytest.raises(InvalidInput, match=cause):
            manage.register(crawler.services, url, None)


@pytest.mark.parametrize(
    ("setup", "commands"),
    [("processes", ["run"]), ("cluster", ["serve", "beat", "worker", "worker"])],
    ids=["run", "cluster"],
)
def test_the_real_commands_deliver_a_feeds_entries(request, connect, origin, setup, commands):
    processes = request.getfixturevalue(setup)
    crawler = processes.crawler
    processes.ready(*map(processes.start, commands))
    origin.serve("/feed", rss(*map(item, range(150))))
    headers = {"Authorization": "Bearer test-token"}
    with httpx.Client(base_url=processes.url, headers=headers, trust_env=False, timeout=60) as api:
        hook = connect(api=api)
        wanted = {"reader": "ann", "url": origin.url("/feed"), "wait": 50}
        assert len(api.post("/v1/subscriptions", json=wanted).json()["entries"]) == 150
        wait_until(lambda: hook.view()["lag_events"] == 0)
    assert hook.verified_events() == crawler.events()
    assert len(origin.requests) == 1


@pytest.mark.parametrize("headers", [{"Content-Encoding": "gzip"}, {"Content-Length": str(10**9)}])
def test_a_2xx_is_a_delivery_whatever_its_body(crawler, connect, announce, headers):
    hook = connect(crawler)
    hook.origin.serve("/hook", "thanks", headers=headers)
    announce(crawler)
    drain(crawler.services)
    assert (hook.sizes(), hook.view()["lag_events"]) == ([1], 0)


@pytest.mark.parametrize("types", ["feed.gone,feed.failing", ["feed.gone", "feed.failing"]])
def test_a_filtered_webhook_gets_only_its_own_and_keeps_up(crawler, connect, announce, origin, types):
    for reader in ("ann", "bob"):
        crawler.add(origin.url(f"/{reader}"), reader)
    endpoint = connect(crawler, types=types, reader="bob")
    crawler.poll()
    announce(crawler, 3)
    drain(crawler.services)
    assert [(event["type"], event["feed_id"]) for event in endpoint.verified_events()] == [
        ("feed.failing", 2)
    ]
    view = endpoint.view()
    assert (view["lag_events"], view["types"], view["reader"]) == (0, ["feed.gone", "feed.failing"], "bob")
