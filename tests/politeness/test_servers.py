"""The budget of a server that holds many hosts."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network
from itertools import pairwise

import pytest
import time_machine
from sqlalchemy import event, select, update

from crawler.fetch.messages import Request
from crawler.model import Listed
from crawler.policy.servers import BudgetTable, ServerBudget, server_at
from crawler.politeness import queries
from crawler.politeness.servers import FEEDS_WAIT, ServerBudgets, Stage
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

    def keeps_pace(self, spacing):
        """Counted from the first request, because the time that a crawl takes to start would hide a burst.

        A slow machine may delay that request itself, so the others may be two turns ahead of it.
        """
        times = sorted(request.at for request in self.origin.requests)
        return all(at >= times[0] + spacing * (n - 2) for n, at in enumerate(times))


def follow(crawler, *servers):
    crawler.resolve({name: address for server in servers for name, address in server.names.items()})
    for server in servers:
        subscribe(crawler.services, "local", list(map(Listed, server.urls)))


def set_budget(crawler, network, rate, concurrency=None):
    with crawler.db.write() as tx:
        queries.set_budget(tx, ip_network(network), rate, concurrency)


def test_a_server_gets_ten_times_a_hosts_rate(new_crawler, origin):
    crawler = new_crawler(host_rate=30)
    server = SharedServer(origin, 8)
    follow(crawler, server)
    crawler.poll()
    assert len(origin.requests) == len(crawler.entries()) == 8
    assert server.keeps_pace(60 / 300)


def test_a_server_gets_ten_times_a_hosts_requests_at_once(new_crawler, origin):
    crawler = new_crawler(host_concurrency=1)
    server = SharedServer(origin, 25, seconds=0.4)
    follow(crawler, server)
    crawler.poll()
    assert len(origin.requests) == len(crawler.entries()) == 25
    assert 2 < server.most_at_once <= 10


def test_a_host_goes_on_with_one_request_at_a_time_if_its_server_has_room_for_no_more(
    crawler, origin, monkeypatch
):
    monkeypatch.setattr("crawler.worker.visits.LONGEST_WAIT_FOR_SERVER", 0.1)
    server = SharedServer(origin, 1, seconds=0.2)
    server.urls = [f"{server.urls[0]}?{n}" for n in range(5)]
    set_budget(crawler, origin.host, 10**6, 1)
    follow(crawler, server)
    crawler.poll()
    leases = {crawler.checks(feed["id"])[0]["id"].partition("-")[0] for feed in crawler.feeds()}
    assert (len(origin.requests), server.most_at_once, len(leases)) == (5, 1, 1)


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


def new_process(crawler):
    return ServerBudgets(crawler.db, ServerBudget(600, 20), fetch_timeout=60)


def ticket_from(process, patience=FEEDS_WAIT):
    ticket = process.ask("127.0.1.1", 1, patience)
    process.settle()
    return ticket


def test_a_backlog_is_spread_out_and_a_request_that_goes_first_does_not_queue_behind_it(each_crawler):
    process = new_process(each_crawler)
    backlog = [process.ask("127.0.1.1", 5, FEEDS_WAIT) for _ in range(200)]
    process.settle()
    times = sorted(ticket.next_start for ticket in backlog if ticket.stage is Stage.REFUSED)
    assert len(times) > 150
    assert all(later - earlier > 0.49 for earlier, later in pairwise(times))
    urgent = ticket_from(process, patience=2 * FEEDS_WAIT)
    assert urgent.stage is Stage.ADMITTED and urgent.next_start < time.time() + 3


def test_tickets_are_admitted_in_their_order_whichever_process_is_quicker(each_crawler):
    set_budget(each_crawler, "127.0.1.1", 10**6, 1)
    quick, slow = new_process(each_crawler), new_process(each_crawler)
    first, second = ticket_from(quick), ticket_from(slow)
    quick.close(first)
    third = ticket_from(quick)
    slow.settle()
    assert [ticket.stage for ticket in (second, third)] == [Stage.ADMITTED, Stage.IN_LINE]


def test_the_ticket_of_a_process_that_has_died_expires(crawler, clock):
    set_budget(crawler, "127.0.1.1", 600, 1)
    dead, alive = new_process(crawler), new_process(crawler)
    ticket_from(dead)
    clock(65)
    ticket = ticket_from(alive)
    assert ticket.stage is Stage.IN_LINE
    clock(6)
    alive.settle()
    assert ticket.stage is Stage.ADMITTED


def test_tickets_that_were_held_up_do_not_all_start_together(crawler, clock):
    process = new_process(crawler)
    tickets = [ticket_from(process) for _ in range(5)]
    clock(5)
    starts = [process.start_request(ticket) for ticket in tickets]
    assert all(later - earlier > 0.099 for earlier, later in pairwise(starts))


def test_a_machine_whose_clock_is_a_little_ahead_takes_no_turn_from_the_others(new_crawler, postgres_url):
    crawler = new_crawler(database_url=postgres_url)
    with time_machine.travel(time.time() + 20):
        ticket_from(new_process(crawler))
    assert ticket_from(new_process(crawler)).stage is Stage.ADMITTED


def test_an_urgent_feed_goes_before_a_servers_backlog(crawler, origin):
    server = SharedServer(origin, 13)
    set_budget(crawler, origin.host, 16)
    crawler.resolve(server.names)
    subscribe(crawler.services, "local", list(map(Listed, server.urls[:-1])))
    with crawler.running():
        wait_until(crawler.entries)
        urgent = crawler.add(server.urls[-1])
        wait_until(lambda: crawler.feed(urgent)["state"] == "active")
    assert len(origin.requests) < 6


@pytest.mark.parametrize(("rate", "concurrency"), [(400, 20), (10**6, 2)])
def test_processes_share_one_budget(new_crawler, database_url, origin, rate, concurrency):
    crawlers = [new_crawler(database_url=database_url) for _ in range(3)]
    server = SharedServer(origin, 9, seconds=0.15)
    set_budget(crawlers[0], "127.0.1.0/24", rate, concurrency)
    for crawler in crawlers:
        crawler.resolve(server.names)
    with ThreadPoolExecutor(9) as threads:
        answers = threads.map(lambda n: crawlers[n % 3].services.fetch(Request(server.urls[n])), range(9))
        assert {answer.status for answer in answers} == {200}
    assert server.most_at_once <= concurrency
    assert server.keeps_pace(60 / rate)


def test_the_address_that_answers_is_the_one_that_is_charged(crawler, origin):
    server = SharedServer(origin, 6)
    server.names = {name: [f"127.0.9.{n + 1}", origin.host] for n, name in enumerate(server.names)}
    set_budget(crawler, origin.host, 200)
    follow(crawler, server)
    crawler.poll()
    assert len(crawler.entries()) == 6
    assert server.keeps_pace(60 / 200)


def test_checks_share_their_round_trips(crawler, origin):
    names = {f"site{n}.example": f"127.0.8.{n + 1}" for n in range(200)}
    crawler.resolve(names)
    # Nothing listens there, which makes for the quickest check.
    subscribe(crawler.services, "local", [Listed(f"http://{name}:{origin.port}/") for name in names])
    statements = []
    event.listen(crawler.db.engine, "before_cursor_execute", lambda *about: statements.append(about[2]))
    crawler.poll()
    assert 0 < sum("INTO server_tickets" in statement for statement in statements) < 40


def test_a_process_that_has_finished_holds_nothing(crawler, origin):
    origin.serve("/", rss(1))
    crawler.add(origin.url())
    crawler.poll()
    with crawler.db.read() as tx:
        assert not any(tx.execute(select(queries.server_tickets.c.open_until)).scalars())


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
    process = new_process(crawler)
    with time_machine.travel(time.time() + 7200):
        process.start_request(ticket_from(process))
    assert process.start_request(ticket_from(process)) < time.time() + 1
