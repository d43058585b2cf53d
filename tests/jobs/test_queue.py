"""The queue's promises, with a kind of the tests' own."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.jobs import dispatch, kinds
from crawler.jobs.kinds import Kind
from crawler.model import HOUR, MINUTE, NotFound, Unavailable
from crawler.model.jobs import Failed, Job, Postponed
from crawler.store import jobs
from tests.support.crawler import InlineJobs, wait_until


class Work:
    """What the kind's functions do. Each test sets its own."""

    run = answer = give_up = None


@pytest.fixture(autouse=True)
def kind(monkeypatch):
    functions = {name: f"{__name__}:Work.{name}" for name in ("run", "answer", "give_up")}
    monkeypatch.setitem(kinds.KINDS, "test", Kind(4, retry_waits=(MINUTE, HOUR), **functions))
    monkeypatch.setitem(kinds.MOST_RUNNING, "test", 4)


@pytest.fixture
def ran(monkeypatch):
    keys = []
    monkeypatch.setattr(Work, "run", lambda services, job: keys.append(job.key))
    monkeypatch.setattr(Work, "answer", lambda services, key: keys.append(key) or key)
    monkeypatch.setattr(Work, "give_up", lambda services, job: keys.append("given up"))
    return keys


def add(crawler, *keys, lane="a.example", wait=0):
    now = time.time()
    with crawler.db.write() as tx:
        jobs.add(tx, [Job("test", key, now + wait - 1 + n / 1000, lane) for n, key in enumerate(keys)], now)


def rows(crawler):
    with crawler.db.read() as tx:
        return jobs.count(tx, "test"), jobs.count_lanes(tx, "test")


def start_and_die(crawler):
    with crawler.db.write() as tx:
        [lane] = jobs.lease_due(tx, "test", time.time(), 1)
        return jobs.start(tx, lane, jobs.due(tx, lane, time.time(), 1), time.time())[0]


def test_jobs_run_once_in_order_when_due_and_leave_no_rows(each_crawler, ran, clock):
    add(each_crawler, "later", wait=HOUR)
    add(each_crawler, "b", "a", "later")
    each_crawler.run_jobs()
    assert ran == ["b", "a"]
    clock(HOUR)
    each_crawler.run_jobs()
    assert (ran, rows(each_crawler)) == (["b", "a", "later"], (0, 0))


def test_a_failure_is_retried_after_each_wait_and_a_postponement_is_no_try(crawler, ran, clock, monkeypatch):
    def run(services, job):
        ran.append(job.tries)
        raise Postponed("not yet", until=time.time() + 5) if len(ran) == 1 else Failed("no")

    monkeypatch.setattr(Work, "run", run)
    add(crawler, "a")
    for seconds, expected in [(0, 1), (6, 2), (50, 2), (11, 3), (HOUR - 5, 3), (6, 5)]:
        clock(seconds)
        crawler.run_jobs()
        assert len(ran) == expected
    assert ran == [1, 1, 2, 3, "given up"]


def test_a_dead_processs_job_is_taken_over_and_its_late_result_is_refused(each_crawler, ran, clock):
    add(each_crawler, "a")
    first = start_and_die(each_crawler)
    each_crawler.run_jobs()
    assert ran == []
    clock(jobs.LEASE + 1)
    second = start_and_die(each_crawler)
    with each_crawler.db.write() as tx:
        assert [jobs.finish(tx, run) for run in (first, second, second)] == [False, True, False]


def test_a_job_that_kills_each_process_is_given_up(crawler, ran, clock):
    add(crawler, "poison", "next")
    for _ in range(3):
        start_and_die(crawler)
        clock(jobs.LEASE + 1)
    crawler.run_jobs()
    assert ran == ["given up", "next"]


def test_a_job_that_outlasts_a_lease_keeps_its_lane(crawler, ran, clock, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setattr("crawler.jobs.runner.RENEW_EVERY", 0)
    monkeypatch.setattr(Work, "run", lambda services, job: (ran.append(job.key), go_on.wait(60)))
    local = dispatch.LocalJobs(crawler.services)
    add(crawler, "slow")
    local.dispatch()
    wait_until(lambda: ran)
    for _ in range(3):
        clock(jobs.LEASE / 2)
        assert local.dispatch() == 0
    go_on.set()
    wait_until(lambda: rows(crawler) == (0, 0))


def test_a_caller_goes_before_a_backlog_which_holds_up_no_other_host(each_crawler, ran, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setattr(Work, "run", lambda services, job: (ran.append(job.key), go_on.wait(60)))
    local = dispatch.LocalJobs(each_crawler.services)
    add(each_crawler, "1", "2", "3")
    local.dispatch()
    wait_until(lambda: ran)
    assert local.call("test", near="https://b.example/", key="elsewhere") == "elsewhere"
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(local.call, "test", near="https://a.example/", key="awaited")
        wait_until(lambda: rows(each_crawler)[0] == 4)
        go_on.set()
        assert waiting.result() == "awaited"
    wait_until(lambda: rows(each_crawler) == (0, 0))
    assert ran == ["1", "elsewhere", "awaited", "2", "3"]


def test_a_caller_gets_the_jobs_error_and_not_a_crashs_words(crawler, monkeypatch):
    def answer(services, crash):
        raise ValueError("https://secret.example/") if crash else NotFound("no such thing")

    monkeypatch.setattr(Work, "answer", answer)
    local = dispatch.LocalJobs(crawler.services)
    with pytest.raises(NotFound, match="no such thing"):
        local.call("test", near="https://a.example/", crash=False)
    with pytest.raises(Unavailable, match=r"^the job crashed$"):
        local.call("test", near="https://a.example/", crash=True)
    assert rows(crawler)[0] == 0


def test_a_caller_whose_job_cannot_start_withdraws_it(crawler, ran, monkeypatch):
    monkeypatch.setattr(dispatch, "LONGEST_WAIT_TO_START", 0.05)
    add(crawler, "stuck")
    start_and_die(crawler)
    with pytest.raises(Unavailable, match="too many requests are waiting"):
        dispatch.LocalJobs(crawler.services).call("test", near="https://a.example/", key="awaited")
    assert (ran, rows(crawler)[0]) == ([], 1)


def test_a_job_gives_way_to_its_hosts_checks_but_not_for_ever(crawler, ran, clock):
    crawler.add("https://a.example/feed")
    add(crawler, "1", "2")
    crawler.run_jobs()
    assert ran == []
    clock(MINUTE)
    crawler.run_jobs()
    assert ran == ["1"]


def test_a_caller_starts_no_job_but_its_own(crawler, ran):
    add(crawler, "for dispatch")
    assert InlineJobs(crawler.services).call("test", near="https://a.example/", key="own") == "own"
    assert ran == ["own"]
