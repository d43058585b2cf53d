"""Checking a former URL again when someone subscribes to it, in case its redirect was a mistake.

The subscriber is given the feed that the URL names. Meanwhile a *probe*, a feed that has no readers and is
listed nowhere, fetches the URL like any other, within its host's budget. If the URL still leads to the
known feed, or is dead, the probe is deleted. If it gives a feed of its own, the probe becomes that feed.
"""

from collections.abc import Collection, Mapping, Sequence

from crawler.model import FEW, Answer, CheckReason, Feed
from crawler.policy import urls
from crawler.policy.check_requests import request_check, set_second_try
from crawler.policy.moves import leads_to
from crawler.policy.secrets import surely_has_secret
from crawler.politeness import optouts
from crawler.store import feeds, tables
from crawler.store.dialects import Event
from crawler.store.feeds import Editor
from crawler.subscriptions import audiences, private_feeds, probe_queries, queries


def start(editor: Editor, reader: str, asked: Sequence[tuple[str, Feed]], held: Collection[int]) -> None:
    """Probe the former URLs among those that a reader asked for, each given with its locked feed.

    Whatever is found, the reader keeps the feeds in `held`, and those that they asked for by today's URL.
    """
    tx = editor.tx
    former = {url: feed for url, feed in asked if _is_former_url(url, feed)}
    by_current_url = {feed.id for url, feed in asked if url not in former}
    probe_queries.keep_feeds(tx, [reader], by_current_url)
    if not former:
        return
    reason = CheckReason.SUBSCRIPTION if len(asked) <= FEW else CheckReason.BULK
    keeps_feed = {
        probe.id: former[url].id in held or former[url].id in by_current_url
        for url, probe in send(editor, former, reason).items()
    }
    probe_queries.add_reader(tx, reader, keeps_feed)


def send(editor: Editor, former: Mapping[str, Feed], reason: CheckReason) -> dict[str, Feed]:
    """A probe for each former URL of these locked feeds, unless its publisher has opted out."""
    tx = editor.tx
    under_way = editor.lock(probe_queries.probe_ids(tx, {feed.id for feed in former.values()}))
    probes = {probe.url: probe for probe in under_way if probe.url in former}
    unknown = [url for url in former if url not in probes]
    for url, probe_id in zip(unknown, tx.next_ids(tables.feeds, len(unknown)), strict=True):
        probes[url] = editor.create(probe_id, url)
        probes[url].probe_for = former[url].id
        probes[url].private |= former[url].private or surely_has_secret(url)
    optouts.apply(tx, list(probes.values()))
    for probe in probes.values():
        if probe.publisher.opted_out:
            _delete(editor, probe)
        else:
            request_check(probe, reason, editor.now)
    return {url: probe for url, probe in probes.items() if not probe.publisher.opted_out}


def conclude(editor: Editor, probe: Feed, answer: Answer, started_at: float) -> bool:
    """Act on a probe's finished check. True if it has become a feed, whose check is yet to be recorded."""
    assert probe.probe_for is not None
    known = editor.lock_named(probe.probe_for)
    is_another_feed = answer.outcome.succeeded and not leads_to(known, probe.url, answer)
    if is_another_feed and probe_queries.is_awaited(editor.tx, probe.id):
        _split(editor, known, probe, answer.moved_to)
        return True
    if (probe.request.requested_at or 0) > started_at:
        # Someone subscribed while the request was under way. It is made again for them.
        set_second_try(probe, None)
    else:
        dismiss(editor, probe, known)
    return False


def dismiss(editor: Editor, probe: Feed, known: Feed) -> None:
    """End a probe. The readers who waited for it stay with the known feed."""
    probe_queries.keep_feeds(editor.tx, _delete(editor, probe), [known.id])


def _is_former_url(url: str, feed: Feed) -> bool:
    """A change between http and https alone leads to no other feed, and is not worth a request."""
    return feed.url not in urls.with_either_scheme(url)


def _delete(editor: Editor, probe: Feed) -> Collection[str]:
    """Returns the readers who waited for it."""
    editor.delete([probe])
    return probe_queries.take_readers(editor.tx, probe.id)


def _split(editor: Editor, known: Feed, probe: Feed, moved_to: str | None) -> None:
    """Give the former URL, and the readers who asked for it just now, to the probe."""
    tx = editor.tx
    probe.probe_for = None
    names = [name for url in (probe.url, moved_to) if url for name in urls.with_either_scheme(url)]
    captured = [
        url
        for url, feed_id in feeds.ids_by_url(tx, names).items()
        if feed_id == known.id and _is_former_url(url, known)
    ]
    feeds.reassign_urls(tx, captured, probe.id)
    waiting = probe_queries.take_readers(tx, probe.id)
    with audiences.counting(tx, [known, probe], waiting), private_feeds.leaving(editor, [known], waiting):
        probe_queries.hand_over(tx, waiting, known.id, probe.id)
    private_feeds.presume(editor, [probe])
    probe.private |= bool(queries.followed(tx, [probe.id], privately=True))
    tx.events.append(Event("feed.split", probe.id, editor.now, detail={"split_from": known.id}))
