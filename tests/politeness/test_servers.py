"""The budget of a server that holds many hosts."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest
import time_machine
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event, update

from crawler.fetch.messages import Request
from crawler.model import Listed
from crawler.policy.servers import BudgetTable, ServerBudget, divide, server_at
from crawler.politeness import queries
from crawler.politeness.shares import Share
from crawler.store import tables
from crawler.subscriptions.subscribing import subscribe
from tests.support.crawler import wait_until
from tests.support.documents import rss


class SharedServer:
    """Serves a feed under many names, and counts how many requests it has at once."""

    def __init__(self, origin, sites, seconds=0.0):
        self.origin = origin
        self.names = {f"site{n}-{origin.port}.example": origin.host for n in range(sites)}
        self.urls = [f"http://{name}:{origin.port}/" for name in self.names]
        self.most_at_once = 0
        self._at_once = 0
        self._seconds = seconds
        self._lock = threading.Lock()
        origin.route("/", self._answer)

    def _answer(self, request):
        with self._lock:
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        time.sleep(self._seconds)
        with self._lock:
            self._at_once -= 1
        return 200, {}, rss(1)

    def keeps_pace(self, since, spacing, ahead=0):
        """A slow machine can only make a request later, so this holds under any load."""
        times = sorted(request.at for request in self.origin.requests)
        return all(at >= since + spacing * (n - ahead) for n, at in enumerate(times))


def follow(crawler, *servers):
    crawler.resolve({name: address for server in servers for name, address in server.names.items()})
    for server in servers:
        subscribe(crawler.services, "local", list(map(Listed, server.urls)))


def set_budget(crawler, network, rate, concurrency=None):
    with crawler.db.write() as tx:
        queries.set_budget(tx, ip_network(network), rate, concurrency)


def test_a_server_gets_ten_times_what_a_host_does(new_crawler, origin):
    crawler = new_crawler(host_rate=240, host_concurrency=1)
    server = SharedServer(origin, 40, seconds=0.4)
    follow(crawler, server)
    started = time.time()
    crawler.poll()
    assert len(origin.requests) == len(crawler.entries()) == 40
    assert server.keeps_pace(started, 60 / 2400)
    assert 2 < server.most_at_once <= 10


def test_a_backlog_is_budget_wait_and_delays_no_other_server(each_crawler, new_origin):
    crawler = each_crawler
    crowded, other = SharedServer(new_origin(), 30), SharedServer(new_origin(), 3)
    set_budget(crawler, crowded.origin.host, 2)
    follow(crawler, crowded, other)
    with crawler.running():
        wait_until(lambda: len(crawler.entries()) == 4)
    assert (len(crowded.origin.requests), len(other.origin.requests)) == (1, 3)
    assert {feed["failures"] for feed in crawler.feeds()} == {0}
    with crawler.running():
        wait_until(lambda: crawler.status()["budget_wait_seconds"] > 0)
        # A host that was put off was due long ago, but is not late.
        wait_until(lambda: crawler.status()["budget_wait_seconds"] > crawler.status()["lag_seconds"] + 1)
    assert crawler.status()["due"] == 29


def test_a_feed_that_goes_first_takes_a_turn_that_is_too_far_off_for_the_others(crawler):
    set_budget(crawler, "127.0.1.1", 60)
    servers = crawler.services.budgets.servers
    with time_machine.travel(time.time(), tick=False) as clock:
        wait_until(lambda: servers.reserve("127.0.1.1", 1) is None)
        servers.cancel_reservation()
        clock.shift(0.8)
        assert servers.reserve("127.0.1.1", 1) is not None
        wait_until(lambda: servers.reserve("127.0.1.1", 1, goes_first=True) is None)
        servers.cancel_reservation()
    servers.hand_back()


def test_processes_share_one_budget(new_crawler, database_url, origin):
    crawlers = [new_crawler(database_url=database_url) for _ in range(3)]
    server = SharedServer(origin, 30, seconds=0.15)
    set_budget(crawlers[0], "127.0.1.0/24", 1200, 3)
    for crawler in crawlers:
        crawler.resolve(server.names)
    started = time.time()
    with ThreadPoolExecutor(30) as threads:
        answers = threads.map(lambda n: crawlers[n % 3].services.fetch(Request(server.urls[n])), range(30))
        assert {answer.status for answer in answers} == {200}
    assert server.most_at_once <= 3
    assert server.keeps_pace(started, 60 / 1200, ahead=2)


def test_the_address_that_answers_is_the_one_that_is_charged(crawler, origin):
    server = SharedServer(origin, 6, seconds=0.05)
    server.names = {name: [f"127.0.9.{n + 1}", origin.host] for n, name in enumerate(server.names)}
    set_budget(crawler, origin.host, 600, 1)
    follow(crawler, server)
    started = time.time()
    crawler.poll()
    assert (len(crawler.entries()), server.most_at_once) == (6, 1)
    assert server.keeps_pace(started, 0.1)


def test_checks_share_their_round_trips(crawler, origin):
    names = {f"site{n}.example": f"127.0.8.{n + 1}" for n in range(200)}
    crawler.resolve(names)
    # Nothing listens there, which makes for the quickest check.
    subscribe(crawler.services, "local", [Listed(f"http://{name}:{origin.port}/") for name in names])
    statements = []
    event.listen(crawler.db.engine, "before_cursor_execute", lambda *about: statements.append(about[2]))
    crawler.poll()
    assert 0 < sum("INTO server_claims" in statement for statement in statements) < 40


def test_a_process_that_has_finished_holds_nothing(crawler, origin):
    origin.serve("/", rss(1))
    crawler.add(origin.url())
    crawler.poll()
    with crawler.db.read() as tx:
        assert queries.rival_claims(tx, 0, [origin.host], time.time()) == {}


@given(st.integers(1, 6), st.lists(st.tuples(st.integers(0, 3), st.sampled_from("rrrhse")), max_size=200))
def test_however_their_rounds_interleave_processes_never_hold_more_than_there_is(concurrency, steps):
    budget = ServerBudget(10**9, concurrency)
    shares = [Share("server", in_line_since=0, needed_at=0) for _ in range(4)]
    committed, must_read = {}, set()
    for tick, (process, action) in enumerate(steps):
        share, now = shares[process], tick / 2
        if action == "r" and process in must_read:
            must_read.remove(process)
            share.settle(budget, [claim for other, claim in committed.items() if other != process], now)
        elif action == "r":
            must_read.add(process)
            if claim := share.next_claim(budget, process, now, lasting=10**6):
                committed[process] = claim
                share.keep_claim(claim, now)
        elif action == "h":
            share.ask_for_more(now)
        elif action == "s" and share.in_flight < share.slots:
            share.start(now)
        elif action == "e" and share.in_flight:
            share.end(now)
        assert sum(max(share.slots, share.in_flight) for share in shares) <= concurrency


@pytest.mark.parametrize(
    ("slots", "wanted", "parts"),
    [(20, [20, 20], [10, 10]), (20, [20, 2, 20], [9, 2, 9]), (20, [2], [2]), (2, [2, 2, 1], [1, 1, 0])],
)
def test_slots_are_divided_fairly(slots, wanted, parts):
    assert divide(slots, wanted) == parts


def test_the_narrowest_range_decides():
    usual, wide, narrow, six = (ServerBudget(rate, 1) for rate in (1, 2, 3, 4))
    ranges = {"192.0.0.0/16": wide, "192.0.2.0/24": narrow, "2001:db8::/32": six}
    table = BudgetTable(usual, {ip_network(text): budget for text, budget in ranges.items()})
    addresses = ["192.0.2.1", "::ffff:192.0.2.1", "192.0.3.1", "192.1.0.1", "2001:db8::1"]
    assert [table.budget_of(server_at(each)) for each in addresses] == [narrow, narrow, wide, usual, six]


def test_the_command_tells_servers_from_hosts(processes):
    processes.run("budget", "set", "--server", "192.0.2.7/24", "--rate", 6000, "--concurrency", 200)
    processes.run("budget", "set", "192.0.2.7", "--rate", 90)
    assert processes.json("budget", "list") == [
        {"domain": "192.0.2.7", "server": None, "rate": 90, "concurrency": 2},
        {"domain": None, "server": "192.0.2.0/24", "rate": 6000, "concurrency": 200},
    ]
    assert (
        "IP address"
        in processes.run("budget", "set", "--server", "a.example", "--rate", 1, check=False).stderr
    )
    processes.run("budget", "remove", "--server", "192.0.2.0/24")
    assert "server" not in processes.run("budget", "list").stdout


def test_a_feed_that_goes_first_does_not_queue_behind_a_backlog():
    share = Share("127.0.1.1", in_line_since=0, needed_at=0, budget=ServerBudget(600, 20))
    backlog = [share.place_in_queue(0, 5, goes_first=False) for _ in range(200)]
    assert backlog[-1] > 60
    assert share.place_in_queue(0, 1, goes_first=True) < 1


def test_a_new_subscription_ends_the_deferral_of_its_host(each_crawler, origin):
    crawler = each_crawler
    origin.serve("/new", rss(1))
    subscribe(crawler.services, "ann", [Listed(origin.url(f"/bulk?{n}")) for n in range(50)])
    with crawler.db.write() as tx:
        # One request at a time, or the first two would race to the server.
        tx.execute(update(tables.hosts).values(wanted_until=time.time() + 3600, concurrency=1))
    crawler.add(origin.url("/new"), "bob")
    with crawler.running():
        wait_until(crawler.entries)
    assert origin.requests[0].path == "/new"


def test_a_clock_that_is_set_back_leaves_no_server_blocked(crawler):
    servers = crawler.services.budgets.servers
    with time_machine.travel(time.time() + 7200):
        wait_until(lambda: servers.reserve("127.0.1.1", 1) is None)
        servers.cancel_reservation()
    wait_until(lambda: servers.reserve("127.0.1.1", 1) is None)
    servers.cancel_reservation()
    servers.hand_back()
