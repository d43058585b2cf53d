"""Taking back a move that was a mistake.

A feed that goes, or fails for a day, soon after a redirect moved it has its former URL probed once. If that
lists the feed's posts, the feed moves back there.
"""

from crawler.checking.attempt import Attempt
from crawler.checking.moves import relocate, stored_posts_in
from crawler.entries.documents import Document
from crawler.entries.queries import load_snapshot
from crawler.model import Answer, CheckReason, Feed
from crawler.policy import moves, redirects
from crawler.policy.check_requests import request_check
from crawler.policy.health import forget_retry_after
from crawler.store import feeds
from crawler.store.feeds import Editor
from crawler.subscriptions import probes


def ask_if_due(editor: Editor, feed: Feed, answer: Answer) -> None:
    """For a feed whose check has just been counted."""
    url = moves.former_url_to_ask(feed, answer.outcome, editor.policy, editor.now)
    if url and _still_names(editor, url, feed):
        probes.send(editor, {url: feed}, CheckReason.RECOVERY)


def conclude(editor: Editor, probe: Feed, attempt: Attempt) -> bool:
    """Move the probe's feed back, if it asked for this probe and that has found its posts. True if so."""
    assert probe.probe_for is not None
    feed = editor.lock_named(probe.probe_for)
    if not moves.is_asking(feed, probe.url):
        return False
    moves.forget_former_address(feed)
    answer = attempt.answer
    if attempt.reading is None or answer.discovered or moves.leads_to(feed, probe.url, answer):
        return False
    document = Document(feed, attempt.reading, load_snapshot(editor.tx, feed.id), polled=False)
    if not _still_names(editor, probe.url, feed) or not stored_posts_in(editor, document):
        return False
    probes.dismiss(editor, probe, feed)
    moves.forget_moves(feed)
    redirects.forget(feed)
    relocate(editor, feed, probe.url)
    forget_retry_after(feed.health)
    request_check(feed, CheckReason.RECOVERY, editor.now)
    return True


def _still_names(editor: Editor, url: str, feed: Feed) -> bool:
    """A subscriber's probe may have made the URL a feed of its own since."""
    return feeds.ids_by_url(editor.tx, [url]).get(url) == feed.id
