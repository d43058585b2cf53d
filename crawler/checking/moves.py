"""Feeds that are redirected for good: to a new URL, or to the URL of a feed that we have already."""

from urllib.parse import urlsplit

from crawler.checking.redirects import apply_choices
from crawler.entries import queries as entry_queries
from crawler.entries.documents import Document
from crawler.entries.matching import match_documents
from crawler.entries.merging import share_more_than_a_guid
from crawler.model import Answer, Feed
from crawler.policy import moves, urls
from crawler.policy.news import Span, span_of
from crawler.policy.posts import plausible
from crawler.policy.redirects import remember_secret_address
from crawler.policy.secrets import gains_secret, surely_has_secret
from crawler.store import feeds
from crawler.store.dialects import Event
from crawler.store.feeds import Editor
from crawler.subscriptions import finding, private_feeds


def follow_move(editor: Editor, feed: Feed, answer: Answer, document: Document | None) -> Feed | None:
    """Act on where a successful check ended up. Returns the feed to merge into, once it is time.

    `document` is what the check read, and is not stored yet. There is none if nothing has changed.
    """
    if document:
        document.most_pulled = moves.most_pulled(feed, answer)
        document.from_elsewhere = document.most_pulled is not None or moves.is_astray(feed)
        document.span_before_redirect = _span_if_back(editor, feed, document)
    if feed.merge.merge_ordered:
        return _ordered_target(editor, feed, answer)
    url = answer.moved_to
    if url is None or url == feed.url:
        _stay(editor, feed, answer, document)
        return None
    owners = feeds.ids_by_url(editor.tx, [url])
    owner = owners.get(url, feed.id)
    other = None if owner == feed.id or feed.private else editor.lock_named(owner)
    if other and not other.private and moves.is_address_of(other, url, answer):
        has_lasted = _count_redirect(editor, feed, document, url, other.id)
        return _target_for(editor, other) if has_lasted else None
    if not _may_move(feed, url, answer, is_taken=owner != feed.id and (other is None or other.private)):
        moves.end_move(feed)
        return None

    is_same_feed = _lists_own_posts(editor, feed, document) or not feed.posts.stored
    if is_same_feed or _count_redirect(editor, feed, document, url, None):
        if owners and not feed.private:  # It was a former URL, of this feed or another, and is live again.
            feeds.release_urls(editor.tx, [url])
        _move(editor, feed, url, answer, is_same_feed=is_same_feed)
    return None


def _stay(editor: Editor, feed: Feed, answer: Answer, document: Document | None) -> None:
    """Nothing redirects the feed for good. But a 302 to another feed's posts may be a 301 tomorrow."""
    has_new_address = answer.validators_for != feed.validators.validators_for
    may_be_astray = bool(answer.visited) and (has_new_address or moves.is_astray(feed))
    if may_be_astray and feed.posts.stored and not _lists_own_posts(editor, feed, document):
        _keep_own_entries(editor, feed, document)
        moves.interrupt_move(feed)
    else:
        moves.end_move(feed)


def _target_for(editor: Editor, other: Feed) -> Feed | None:
    """The feed to merge into: the other one, unless its history came from elsewhere than its URL."""
    if feeds.admits_newcomers(editor.tx, other):
        return other
    if feeds.ids_by_url(editor.tx, [other.url]).get(other.url, other.id) != other.id:
        return None  # Its URL names a third feed. Once it has merged into that one, this feed follows.
    feeds.release_urls(editor.tx, [other.url])
    [fresh] = finding.create_feeds(editor, [[other.url]])
    moves.order_merge(other, fresh.id)
    return fresh


def _ordered_target(editor: Editor, feed: Feed, answer: Answer) -> Feed | None:
    """The other feed that this one's URL names, unless things have changed since."""
    owner = feeds.ids_by_url(editor.tx, [feed.url]).get(feed.url, feed.id)
    other = editor.lock_named(owner)
    if other is feed:  # The other one was erased. This feed's history is still not what the URL served.
        feeds.add_urls(editor.tx, {feed.url: feed.id}, restricted=True)
    elif not feed.private and not other.private:
        if moves.leads_to(other, feed.url, answer):
            return _target_for(editor, other)
        # It was only a former URL of the other feed, and is live again.
        feeds.reassign_urls(editor.tx, [feed.url], feed.id)
    moves.end_move(feed)
    return None


def _may_move(feed: Feed, url: str, answer: Answer, *, is_taken: bool) -> bool:
    """If not, the redirect is followed at each check. `is_taken` says that the URL stays another feed's."""
    if feed.private and answer.discovered:
        return True  # A page is read for its link only once, so the link has to be remembered.
    if is_taken:
        return False
    if feed.private:
        return _keeps_secret(feed, url)
    # Or whoever subscribes to the open URL would be given what the secret one served.
    return answer.discovered or not surely_has_secret(feed.url) or surely_has_secret(url)


def _lists_own_posts(editor: Editor, feed: Feed, document: Document | None) -> bool:
    """Does the redirect lead to posts that the feed listed last before it was redirected?

    Its whole history would not do: an earlier mistake may have left the other feed's posts there.
    """
    if document is None:
        return not moves.is_astray(feed)
    listed = stored_posts_in(editor, document)
    if moves.is_astray(feed):
        return not listed.isdisjoint(moves.own_entries(feed))
    return not listed.isdisjoint(document.last_placed or listed)


def _span_if_back(editor: Editor, feed: Feed, document: Document) -> Span | None:
    """For a feed that lists its own posts again: their dates tell what is news, and not the other feed's."""
    if not moves.is_astray(feed) or not _lists_own_posts(editor, feed, document):
        return None
    times = entry_queries.entry_times(editor.tx, moves.own_entries(feed))
    return span_of(plausible(each.published_at, editor.now) or 0 for each in times.values())


def _count_redirect(
    editor: Editor, feed: Feed, document: Document | None, url: str, target: int | None
) -> bool:
    """True once the redirect has lasted."""
    _keep_own_entries(editor, feed, document)
    moves.count_redirect(feed, url, target, editor.now)
    return moves.has_lasted(feed, editor.policy, editor.now)


def _keep_own_entries(editor: Editor, feed: Feed, document: Document | None) -> None:
    if moves.is_astray(feed):
        return
    last = entry_queries.load_snapshot(editor.tx, feed.id)
    own = {placed.entry_id for placed in last.slices.values()} if last else set()
    if document:  # An entry whose guid the other feed uses too is about to hold the other feed's post.
        own -= _matched_ids(editor, document) - stored_posts_in(editor, document)
    moves.keep_own_entries(feed, own)


def stored_posts_in(editor: Editor, document: Document) -> set[int]:
    """The ids of the feed's entries that a document lists, by more than a guid. Nothing is written."""
    matched = _matched_ids(editor, document)
    by_guid_alone = {
        match.stored.id
        for match in document.matches or ()
        if match.stored and not share_more_than_a_guid(match.item.entry, match.stored)
    }
    return matched - by_guid_alone


def _matched_ids(editor: Editor, document: Document) -> set[int]:
    if document.matches is None:
        match_documents(editor.tx, [document], editor.now)
    changed = {match.decision.entry_id for match in document.matches or () if match.decision.entry_id}
    return document.entry_ids | changed


def _move(editor: Editor, feed: Feed, url: str, answer: Answer, *, is_same_feed: bool) -> None:
    moves.end_move(feed)
    # Knowing the new URL must not open a private feed, nor give a newspaper's readers a blog's old posts.
    admits_nobody = feed.private or not is_same_feed or not feeds.admits_newcomers(editor.tx, feed)
    feeds.add_urls(editor.tx, {url: feed.id}, restricted=admits_nobody)
    if not feed.private and feeds.taken_urls(editor.tx, {url: feed.id}):
        return
    if feed.posts.stored and not feed.private and not answer.followed_announcement:
        moves.keep_former_address(feed, editor.now)
    else:
        moves.forget_former_address(feed)
    relocate(editor, feed, url)


def relocate(editor: Editor, feed: Feed, url: str) -> None:
    detail = {"old_url": urls.masked(feed.url), "new_url": urls.masked(url)}
    editor.tx.events.append(Event("feed.moved", feed.id, editor.now, detail=detail))
    old_url = feed.url
    editor.relocate(feed, url)
    if gains_secret(old_url, url):
        private_feeds.presume(editor, [feed])
    if feed.private and feed.posts.stored:
        remember_secret_address(feed, old_url)
    apply_choices(editor, [feed])


def _keeps_secret(feed: Feed, new: str) -> bool:
    """Does the secret seem to go along? If not, remembering the move would lose it for good."""
    old = feed.url
    if feed.headers and not urls.stays_in_origin(old, new):
        return False
    if urls.has_credentials(old):
        return urls.has_credentials(new)
    before, after = urlsplit(old), urlsplit(new)
    if before.query != after.query:
        return False
    return before.path == after.path or surely_has_secret(old)
