"""What an item must share with a stored entry to be that post, when its guid and link have both changed."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from crawler.model import DAY
from crawler.policy.identity.records import Reason
from crawler.policy.identity.traits import LONG_TEXT, MOST_WORDING, SENTENCE, Traits
from crawler.policy.identity.typos import is_mended
from crawler.policy.links import site_and_path
from crawler.policy.posts import EARLIEST_PLAUSIBLE

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d)?")


@dataclass(frozen=True, slots=True)
class Rule:
    reason: Reason
    # None where the rule does not apply to the post.
    signature: Callable[[Traits], Hashable]
    # A further test of an item and a stored entry that have one signature.
    confirms: Callable[[Traits, Traits], bool] = lambda item, stored: True
    # Whether several posts with one signature are paired in order. Otherwise none of them is.
    pairs_several: bool = False


# Signatures: what two posts must have in common.


def _path_and_content(post: Traits) -> Hashable:
    if post.content is None:
        return (post.path, post.date) if post.path and post.date is not None else None
    return (post.path, post.content) if post.link or post.date is not None else None


def _page_and_date(post: Traits) -> Hashable:
    """Its guid and link without a session, `www.` or a final slash."""
    return (site_and_path(post.guid), post.site, post.path, post.date) if post.path else None


def _content(post: Traits) -> Hashable:
    return post.content if post.date is not None or len(post.text) >= LONG_TEXT else None


def _whole_content(post: Traits) -> Hashable:
    """For a text that goes on naming the old site, which `Traits` leaves out of the old post only."""
    entry = post.entry
    return (entry.title, post.date, entry.content_html) if post.date is not None and post.text else None


def _all_but_the_date(post: Traits) -> Hashable:
    return (post.link, post.title, post.text, post.files) if len(post.text) >= SENTENCE else None


def _all_but_the_title(post: Traits) -> Hashable:
    if post.date is None or len(post.text) < LONG_TEXT:
        return None
    return post.date, post.text, post.files, post.pictures


def _title_date_and_recording(post: Traits) -> Hashable:
    return (post.title, post.date, post.recording) if post.date is not None and post.recording else None


def _link_and_date(post: Traits) -> Hashable:
    return (post.link, post.date) if post.link and post.date is not None and not post.guid else None


def _title_and_date(post: Traits) -> Hashable:
    return (post.title, post.date) if post.title and post.date is not None else None


def _title_and_text(post: Traits) -> Hashable:
    return (post.title, post.text) if post.title else None


def _undated_content(post: Traits) -> Hashable:
    return post.content if post.date is None and len(post.text) >= SENTENCE else None


def _whole_title_and_date(post: Traits) -> Hashable:
    """For a title that goes on naming the old site."""
    return (post.entry.title, post.date) if post.entry.title and post.date is not None else None


# Further tests of two posts that have one signature.


def _is_elsewhere(item: Traits, stored: Traits) -> bool:
    return item.site != stored.site


def _is_no_other_post_of_that_day(item: Traits, stored: Traits) -> bool:
    """A date without a time is shared by the day's photographs or bulletins, so their files decide."""
    if item.date is None or item.date % DAY or _is_elsewhere(item, stored):
        return _is_dated_or_elsewhere(item, stored)
    return (item.files, item.pictures) == (stored.files, stored.pictures)


def _is_that_page_edited(item: Traits, stored: Traits) -> bool:
    # Under the very same link, the keys have had their say.
    return item.link != stored.link and (item.title == stored.title or item.shares_wording(stored))


def _is_dated_or_elsewhere(item: Traits, stored: Traits) -> bool:
    # Under the very same link, an undated post that no key recognised differs in its markup.
    return item.date is not None or item.link != stored.link


def _is_midnight_of_that_day(item: Traits, stored: Traits) -> bool:
    if item.date is None or stored.date is None or not 0 < stored.date - item.date < DAY:
        return False
    # Midnight is the publisher's own, which only the written date shows.
    time = _TIME_OF_DAY.search(item.entry.written_date)
    return item.date % DAY == 0 or (time is not None and not time[0].strip("0:"))


def _is_typo(item: Traits, stored: Traits) -> bool:
    return item.title != stored.title and is_mended(stored.title_words, item.title_words)


def _could_be_misread(item: Traits, stored: Traits) -> bool:
    """A worse parser finds no date, or loses the words of a title that look like markup."""
    had_no_date = stored.date is None or stored.date < EARLIEST_PLAUSIBLE
    words = {word for word in stored.title_words if word.isascii()}
    return (had_no_date or item.date == stored.date) and words <= set(item.title_words)


def _is_longer_or_shorter(item: Traits, stored: Traits) -> bool:
    """A new host adds its footer, and a new site gives the whole text where the old gave its opening."""
    shorter, longer = sorted((item.text, stored.text), key=len)
    return SENTENCE <= len(shorter) < len(longer) and longer.startswith(shorter)


def _is_elsewhere_and_renamed(item: Traits, stored: Traits) -> bool:
    """The site's name may stand in a post's title, its text and its path."""
    is_long = min(len(item.text), len(stored.text)) >= LONG_TEXT
    return _is_elsewhere(item, stored) and is_long and item.shares_wording(stored, MOST_WORDING)


def _is_elsewhere_that_day(item: Traits, stored: Traits) -> bool:
    """A new site may be in another time zone, or give no time of day."""
    return _is_elsewhere(item, stored) and abs((item.date or 0) - (stored.date or 0)) < DAY


def _is_elsewhere_or_alike(item: Traits, stored: Traits) -> bool:
    return _is_elsewhere(item, stored) or item.text == stored.text or item.shares_wording(stored)


# Each of these is enough by itself. The surest comes first.
POST_RULES = (
    Rule(Reason.SAME_PATH, _path_and_content, _is_dated_or_elsewhere, pairs_several=True),
    Rule(Reason.SAME_CONTENT, _content, _is_no_other_post_of_that_day, pairs_several=True),
    Rule(Reason.SAME_CONTENT, _whole_content, _is_no_other_post_of_that_day),
    Rule(Reason.SAME_PAGE, _page_and_date, _is_that_page_edited),
    Rule(Reason.SAME_OPENING, _title_and_date, _is_longer_or_shorter),
    Rule(Reason.TIME_DROPPED, _all_but_the_date, _is_midnight_of_that_day),
    Rule(Reason.TITLE_MENDED, _all_but_the_title, _is_typo),
    Rule(Reason.SAME_RECORDING, _title_date_and_recording),
    Rule(Reason.SAME_PLACE, _link_and_date),
)
# These hold only for entries that an older parser read.
UPGRADE_RULES = (
    Rule(Reason.READ_BETTER, lambda post: (post.guid, post.link, post.title), _could_be_misread),
    Rule(Reason.READ_BETTER, lambda post: (post.guid, post.link, post.date, post.text), _could_be_misread),
)
# These count only if other posts of the document made the same move.
MOVE_RULES = (
    Rule(Reason.MOVED_TOGETHER, _title_and_date, _is_elsewhere_or_alike, pairs_several=True),
    Rule(Reason.MOVED_TOGETHER, _title_and_text, _is_elsewhere_that_day),
    Rule(Reason.MOVED_TOGETHER, _undated_content, _is_dated_or_elsewhere, pairs_several=True),
    Rule(Reason.MOVED_TOGETHER, _whole_title_and_date, _is_elsewhere),
    Rule(Reason.MOVED_TOGETHER, lambda post: (post.path, post.title) if post.path else None, _is_elsewhere),
    Rule(Reason.MOVED_TOGETHER, lambda post: (post.path, post.date) if post.path else None, _is_elsewhere),
    Rule(Reason.MOVED_TOGETHER, lambda post: post.date, _is_elsewhere_and_renamed),
)
