"""Changing a subscription that exists: only what is given, and all of it or none."""

from collections.abc import Mapping
from typing import Any

from crawler.formats.text import one_line
from crawler.model import Feed
from crawler.store import shapes, views
from crawler.store.feeds import Editor, FeedStore
from crawler.subscriptions import audiences, headers, private_feeds, queries
from crawler.subscriptions.readers import check_may_boost, check_reader
from crawler.subscriptions.subscribing import NO_INTERVAL, asked_interval, lock_subscribed_feed


def change_subscription(
    store: FeedStore, reader: str, name: int | str, changes: Mapping[str, Any]
) -> shapes.Subscription:
    """`changes` holds new values by the names of the subscription's fields. Returns it as it now is."""
    check_reader(reader)

    def change(editor: Editor) -> shapes.Subscription:
        tx = editor.tx
        row = queries.lock(tx, reader, create=False)
        feed = lock_subscribed_feed(editor, reader, name)
        if changes.get("boost"):
            check_may_boost(reader, row.plan)
        with audiences.counting(tx, [feed], [reader]):
            _apply(editor, reader, feed, changes)
        editor.save()
        return views.subscription(tx, reader, feed.id)

    return store.change(change)


def _apply(editor: Editor, reader: str, feed: Feed, changes: Mapping[str, Any]) -> None:
    columns = {name: value for name, value in changes.items() if name not in ("headers", "private")}
    if "title" in changes:
        columns["title"] = one_line(changes["title"] or "")
    if "folder" in changes:
        columns["folder"] = list(filter(None, map(one_line, changes["folder"] or ())))
    if "interval_seconds" in changes:
        columns["interval_seconds"] = asked_interval(changes["interval_seconds"] or NO_INTERVAL)
    if "headers" in changes:
        headers.replace(editor, feed, changes["headers"], for_all_readers=False)
    if changes.get("private") is False:
        private_feeds.give_up_privacy(editor, reader, feed)
    elif changes.get("private") or private_feeds.has_credentials(feed):
        private_feeds.ask_for_privacy(editor, reader, [feed.id])
    queries.change_subscriptions(editor.tx, reader, [feed.id], columns)
