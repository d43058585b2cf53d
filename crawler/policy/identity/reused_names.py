"""Telling an edit from another post that was given a stored entry's guid or link."""

from crawler.policy.identity.traits import LONG_TEXT, MOST_WORDING, Traits


def is_another_post(item: Traits, stored: Traits, listed: int) -> bool:
    """`listed` is how many entries the item's document has."""
    if item.date is not None and item.date == stored.date:
        return False
    if _has_a_name_of_its_own(item):
        return _is_another_under_one_guid(item, stored)
    return _is_another_under_one_link(item, stored, listed)


def _has_a_name_of_its_own(post: Traits) -> bool:
    """A home page, or an anchor on a day's page, is only a place even when it is given as the guid."""
    is_place = post.guid == post.link and ("#" in post.link or not post.path)
    return bool(post.guid) and not is_place


def _is_another_under_one_guid(item: Traits, stored: Traits) -> bool:
    if item.title == stored.title:
        return False
    has_dates = item.date is not None and stored.date is not None
    has_new_link = (item.site, item.path) != (stored.site, stored.path)
    if not has_dates:
        return has_new_link and item.text != stored.text and not item.shares_wording(stored)
    return (has_new_link or _has_new_recording(item, stored)) and _has_another_text(item, stored)


def _is_another_under_one_link(item: Traits, stored: Traits, listed: int) -> bool:
    if item.date is None or stored.date is None:
        return False
    if _has_new_recording(item, stored):
        return True
    if item.title != stored.title or (item.text and not item.path):
        return _has_another_text(item, stored)
    # A page that always shows the latest, such as a status page, rather than one post's own page.
    is_standing_page = bool(item.guid) or not item.path or listed == 1
    if not (item.text or stored.text):
        return is_standing_page and item.files != stored.files
    return is_standing_page and not item.shares_wording(stored)


def _has_new_recording(item: Traits, stored: Traits) -> bool:
    return bool(item.recording and stored.recording) and item.files != stored.files


def _has_another_text(item: Traits, stored: Traits) -> bool:
    """Of an item with a new date: is its text no evidence that it is the stored post?"""
    if item.text == stored.text:
        return not item.text
    # A short text has too few words to compare, so any change makes it new.
    is_short = min(len(item.text), len(stored.text)) < LONG_TEXT
    return is_short or not item.shares_wording(stored, MOST_WORDING)
