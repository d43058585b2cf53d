"""The pool of fetching threads."""

import threading
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from crawler.worker import threads
from crawler.worker.threads import ElasticThreadPool, threads_to_end, threads_to_start
from tests.support.crawler import wait_until


@pytest.mark.parametrize(
    ("size", "ready_calls", "load", "started"),
    [(0, 5, 1.0, 1), (80, 500, 0.1, 11), (80, 3, 0.1, 3), (80, 500, 0.8, 0), (99, 500, 0.1, 1), (0, 0, 0, 0)],
)
def test_it_grows_only_for_waiting_calls_and_while_the_core_has_time(size, ready_calls, load, started):
    assert threads_to_start(threads=size, ready_calls=ready_calls, load=load, fewest=1, most=100) == started


@pytest.mark.parametrize(("size", "load", "ended"), [(100, 1.0, 3), (100, 0.8, 0), (9, 1.0, 0)])
def test_it_shrinks_when_the_core_is_full_but_not_below_its_floor(size, load, ended):
    assert threads_to_end(threads=size, load=load, fewest=9) == ended


def tick_until(pool, condition, **options):
    def tick():
        pool.tick(1, **options)
        return condition()

    wait_until(tick)


def test_calls_that_wait_run_side_by_side_up_to_the_limit():
    pool, go_on, started = ElasticThreadPool(4), threading.Event(), []
    for number in range(6):
        pool.schedule(lambda number=number: (started.append(number), go_on.wait(60)))
    tick_until(pool, lambda: len(started) == 4)
    pool.tick(1)
    assert (pool.size, len(started)) == (4, 4)
    go_on.set()
    tick_until(pool, lambda: sorted(started) == list(range(6)))


def test_a_delayed_call_waits_for_its_time_without_a_thread_unless_it_is_flushed():
    pool, done = ElasticThreadPool(4), []
    pool.schedule(lambda: done.append("later"), at=time.time() + 3600)
    pool.tick(1)
    assert pool.size == 0
    pool.schedule(lambda: done.append("soon"), at=time.time() + 0.1)
    tick_until(pool, lambda: done)
    assert done == ["soon"]
    tick_until(pool, lambda: done == ["soon", "later"], flush=True)


def test_a_call_whose_time_has_come_goes_before_those_that_have_none():
    pool, done = ElasticThreadPool(1), []
    pool.schedule(lambda: done.append("any time"))
    pool.schedule(lambda: done.append("its turn"), at=time.time() + 3600)
    tick_until(pool, lambda: len(done) == 2, flush=True)
    assert done == ["its turn", "any time"]


def test_a_crash_costs_no_thread_and_idle_threads_end(monkeypatch):
    monkeypatch.setattr("crawler.threads.IDLE_TIMEOUT", 0.05)
    pool, done = ElasticThreadPool(1), threading.Event()
    pool.schedule(lambda: 1 / 0)
    pool.schedule(done.set)
    tick_until(pool, done.is_set)
    wait_until(lambda: pool.size == 0)


@pytest.mark.parametrize(("is_other_work", "started"), [(True, 1), (False, 0)])
def test_only_the_cpu_of_checks_keeps_the_pool_from_growing(monkeypatch, stack, is_other_work, started):
    cpu = [0.0]
    clocks = SimpleNamespace(time=time.time, monotonic=time.monotonic)
    clocks.process_time = clocks.thread_time = lambda: cpu[0]
    monkeypatch.setattr(threads, "time", clocks)
    monkeypatch.setattr(threads, "other_work", threads.OtherWork())
    pool, done = ElasticThreadPool(30), threading.Event()
    stack.callback(done.set)
    for _ in range(30):
        pool.schedule(done.wait)
    pool.tick(1)
    with threads.other_work.counted() if is_other_work else nullcontext():
        cpu[0] += 3600
    pool.tick(1)
    assert pool.size == 1 + started


def test_it_does_not_grow_for_calls_that_never_wait_however_little_cpu_the_process_gets(monkeypatch):
    pool, done, go_on = ElasticThreadPool(100), [], threading.Event()
    monkeypatch.setattr(pool, "_measure_load", lambda: 0.3)
    for number in range(50):
        pool.schedule(lambda number=number: done.append(number))
    for _ in range(3):
        pool.schedule(go_on.wait)
    pool.tick(1)
    wait_until(lambda: len(done) == 50)
    pool.tick(1)
    assert pool.size == 1
    tick_until(pool, lambda: pool.size >= 3)
    go_on.set()
