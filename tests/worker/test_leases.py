"""A checker and its leases, against a real database and without Celery."""

import threading
import time

import pytest

from crawler.scheduling.dispatch import Pool, dispatch
from crawler.store import leases
from crawler.worker.checker import Checker
from crawler.worker.renewal import FIRST_TERM
from tests.support.crawler import wait_until
from tests.support.documents import rss


class Scene:
    """Two feeds on a host that answers one request at a time, and only once it is let."""

    def __init__(self, crawler, origin):
        self.crawler, self.origin, self.answer = crawler, origin, threading.Event()
        origin.route("/feed", lambda _: (self.answer.wait(60), (200, {}, rss(1)))[1])
        for number in range(2):
            crawler.add(origin.url(f"/feed?{number}"))
        self.checker = Checker(crawler.services)
        [batch] = self.claim()
        self.lease = batch.lease

    def claim(self):
        return dispatch(self.crawler.db, self.crawler.services.settings, [Pool("default", 10)], time.time())

    def start(self):
        running = self.checker.accept(self.lease)
        wait_until(lambda: self.origin.requests)
        return running

    def has_expired_by(self, at):
        with self.crawler.db.read() as tx:
            return leases.any_expired(tx, at)


@pytest.fixture
def new_scene(new_crawler, origin, stack):
    def new(**settings):
        scene = Scene(new_crawler(host_concurrency=1, **settings), origin)
        stack.callback(scene.checker.stop, 0)
        stack.callback(scene.answer.set)
        return scene

    return new


def test_a_batch_starts_once_and_its_lease_ends_with_its_last_result(new_scene):
    scene = new_scene()
    running = scene.start()
    assert scene.checker.accept(scene.lease) is None
    assert (scene.checker.leases, scene.checker.held) == ([scene.lease], 2)
    scene.answer.set()
    assert running.done.wait(60)
    assert (running.outcomes, scene.checker.leases) == ({"ok": 2}, [])
    assert not scene.has_expired_by(time.time() + 10**6)


def test_a_lease_is_renewed_for_as_long_as_a_fetch_takes(new_scene):
    scene = new_scene(lease_seconds=0.4)
    running = scene.start()
    long_after = time.time() + 1
    wait_until(lambda: not scene.has_expired_by(long_after))
    assert not running.lease_lost


def test_a_start_that_is_never_renewed_does_not_hold_its_hosts_for_a_whole_lease(new_scene, monkeypatch):
    monkeypatch.setattr("crawler.worker.renewal.LeaseRenewer.renew_if_due", lambda _: None)
    scene = new_scene(lease_seconds=300)
    scene.start()
    assert scene.has_expired_by(time.time() + FIRST_TERM + 1)


def test_after_its_lease_is_lost_a_checker_fetches_no_more_and_stores_nothing(new_scene):
    scene = new_scene(lease_seconds=0.4)
    running = scene.start()
    with scene.crawler.db.write() as tx:
        leases.end(tx, [scene.lease])
    wait_until(lambda: running.lease_lost)
    scene.answer.set()
    assert running.done.wait(60)
    assert (len(scene.origin.requests), scene.crawler.entries()) == (1, [])


def test_stopping_hands_back_what_has_not_finished(new_scene):
    scene = new_scene()
    scene.start()
    scene.checker.stop(0)
    [again] = scene.claim()
    assert (len(again.feed_ids), scene.checker.capacity) == (2, 0)
    assert scene.checker.accept(again.lease) is None
