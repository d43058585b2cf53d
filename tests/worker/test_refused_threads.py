"""A system that limits threads, and threads that a process cannot do without."""

import subprocess
import sys
import threading
import time

import pytest

from crawler import threads
from crawler.model import Listed
from crawler.subscriptions.subscribing import subscribe
from crawler.worker.threads import ElasticThreadPool
from tests.support.crawler import wait_until
from tests.support.documents import rss


@pytest.fixture
def limit_threads(monkeypatch):
    """Refuses a thread of the given name while that many have been started, as CPython reports it."""

    def limit(name, most):
        start, started = threading.Thread.start, []

        def start_or_refuse(thread):
            if thread.name == name:
                if sum(each.is_alive() for each in started) >= most:
                    raise RuntimeError("can't start new thread")
                started.append(thread)
            start(thread)

        monkeypatch.setattr(threading.Thread, "start", start_or_refuse)

    return limit


@pytest.mark.parametrize(("name", "most"), [("fetch", 2), ("dns", 0)])
def test_the_crawl_goes_on_with_the_threads_that_it_has(crawler, origin, limit_threads, name, most):
    names = {f"site{n}.example": origin.host for n in range(12)}
    crawler.resolve(names)
    origin.route("/", lambda _: (time.sleep(0.1), (200, {}, rss(1)))[1])
    subscribe(crawler.services, "local", [Listed(f"http://{name}:{origin.port}/") for name in names])
    limit_threads(name, most)
    crawler.poll()
    assert len(crawler.entries()) == 12


def test_a_pool_without_a_thread_runs_the_job_in_its_callers(limit_threads):
    limit_threads("jobs", 0)
    assert threads.Pool("jobs", 4).submit(threading.get_ident).result(60) == threading.get_ident()


def test_a_pool_starts_a_thread_only_for_a_job_that_would_wait():
    pool, go_on = threads.Pool("jobs", 3), threading.Event()
    futures = [pool.submit(go_on.wait, 60) for _ in range(2)]
    assert pool.size == 2
    futures += [pool.submit(go_on.wait, 60) for _ in range(2)]
    wait_until(futures[2].running)
    pool.shutdown(wait=False, cancel_futures=True)
    go_on.set()
    assert (pool.size, [future.cancelled() for future in futures]) == (3, [False, False, False, True])


def test_checks_that_can_get_no_thread_at_all_give_up(limit_threads):
    limit_threads("fetch", 0)
    pool = ElasticThreadPool(4)
    pool.schedule(print)
    with pytest.raises(threads.ThreadRefused):
        for _ in range(1000):
            pool.tick(1)


@pytest.mark.slow
@pytest.mark.parametrize(("essential", "status"), [(True, 1), (False, 0)])
def test_the_process_exits_when_an_essential_thread_crashes(essential, status):
    program = f"from crawler import threads; threads.start('t', lambda: 1 / 0, essential={essential}).join()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "thread crashed" in done.stdout + done.stderr) == (status, True)
