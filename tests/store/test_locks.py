"""Transactions that lock the same feeds in opposite orders."""

import threading
from concurrent.futures import ThreadPoolExecutor

from crawler.model import CheckReason
from crawler.policy.check_requests import request_check
from crawler.store import feeds


def in_opposite_orders(store, first_step, second_step, things):
    """Each of two transactions takes its first step before either takes its second."""
    both_have_begun = threading.Barrier(2, timeout=60)

    def run(order):
        tries = []

        def work(editor):
            tries.append(order)
            first_step(editor, order[0])
            if len(tries) == 1:
                both_have_begun.wait()
            second_step(editor, order[1])

        store.change(work)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, [things, things[::-1]]))


def test_locking_feeds_one_at_a_time_never_deadlocks(new_crawler, postgres, postgres_url):
    crawler = new_crawler(database_url=postgres_url)
    ids = [crawler.add(f"http://127.0.1.{number}/feed") for number in (1, 2)]
    deadlocks_before = postgres.log.read_text().count("deadlock detected")

    def refresh(editor, feed_id):
        request_check(editor.lock_named(feed_id), CheckReason.PUSH, editor.now)

    in_opposite_orders(crawler.services.feeds, lambda editor, feed_id: editor.lock([feed_id]), refresh, ids)
    assert [crawler.record(feed_id).request.requested_by for feed_id in ids] == [CheckReason.PUSH] * 2
    assert postgres.log.read_text().count("deadlock detected") == deadlocks_before


def test_the_loser_of_a_deadlock_on_other_rows_starts_again(new_crawler, postgres_url):
    crawler = new_crawler(database_url=postgres_url)
    feed_id = crawler.add("http://127.0.1.1/feed")
    names = ["http://127.0.1.1/a", "http://127.0.1.1/b"]

    def add_name(editor, url):
        feeds.add_urls(editor.tx, {url: feed_id})

    in_opposite_orders(crawler.services.feeds, add_name, add_name, names)
    assert [crawler.feed(url)["id"] for url in names] == [feed_id] * 2
