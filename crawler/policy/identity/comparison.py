"""The one comparison: is this item that stored entry?

Each field gives points for or against, by degrees, and `ENOUGH` points make them one post. A likeness
counts only as far as `Trust` says that it is special in this feed.
"""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.model import DAY, HOUR, MINUTE
from crawler.policy.identity import likeness
from crawler.policy.identity.traits import SENTENCE, Traits
from crawler.policy.identity.trust import Trust

ENOUGH = 4
# In words. A shorter text may be a show's blurb, or "Bug fixes and improvements".
LONG_TEXT = 20


class Clue(NamedTuple):
    points: float
    # Completes "It has …".
    words: str


def compare(item: Traits, entry: Traits, trust: Trust) -> list[Clue]:
    """All that speaks for or against the item being the entry."""
    return list(_Comparison(item, entry, trust).clues())


class _Comparison:
    def __init__(self, item: Traits, entry: Traits, trust: Trust) -> None:
        self.item, self.entry, self.trust = item, entry, trust
        self.text_likeness = trust.beyond_usual(likeness.of_texts, item, entry)
        self.apart = likeness.seconds_apart(item, entry)
        self.is_redated = bool(self.apart)
        self.has_new_guid = bool(item.guid and entry.guid) and item.guid != entry.guid
        # As in a feed of bulletins or forecasts, where the link cannot tell one from the next.
        self.lacks_own_page = trust.distinct("link") <= 1 and not item.has_own_page

    def clues(self) -> Iterator[Clue]:
        names, date = [*self._guid(), *self._link()], [*self._date(), *self._files()]
        if moved := self._move():
            # A move changes every guid and link, and may change dates and files.
            names = [moved, *(clue for clue in names if clue.points > 0)]
            date = [Clue(max(clue.points, -0.5), clue.words) for clue in date]
        elif self._is_next_issue():
            yield from (*names, Clue(-3 * ENOUGH, "a new date with a new picture or recording"))
            return
        is_named = sum(clue.points for clue in names) > 1
        yield from (*names, *self._title(is_named), *self._text(is_named, bool(moved)), *date)
        yield from self._changes()

    def _guid(self) -> Iterator[Clue]:
        item, entry = self.item, self.entry
        if item.guid and item.guid == entry.guid:
            yield Clue(11 * self.trust.in_name("guid", item), "the same guid")
        elif self.has_new_guid and self._has_redated_guid():
            yield Clue(4 if item.has_numbered_guid else -1, "the same guid but for a date")
        elif self.has_new_guid:
            # A new guid with a new date is how a publisher says that a post is new.
            yield Clue(-5 if self.is_redated else -1, "another guid")

    def _has_redated_guid(self) -> bool:
        """tag:example.com,2026-03-01:81735 names a post without its date, unlike weather-2026-03-01."""
        item, entry = self.item, self.entry
        if item.undated_guid != entry.undated_guid or self.text_likeness < 0.3:
            return False
        is_same_article = item.title == entry.title and len(item.text_words) >= LONG_TEXT
        return is_same_article or item.has_numbered_guid or not self.lacks_own_page

    def _link(self) -> Iterator[Clue]:
        item, entry, trust = self.item, self.entry, self.trust
        if not (item.link and entry.link):
            return
        has_other_ids = likeness.each_has_its_own(item.ids, entry.ids)
        if item.link == entry.link:
            points = (12 if item.has_own_page else 6 if item.path else 1) * trust.in_name("link", item)
            # One page may be the subject of many posts, each with its own guid.
            yield Clue(min(points, 3) if self.has_new_guid else points, "the same link")
            if item.title == entry.title != "" and trust.distinct("link") > 1 and not self.has_new_guid:
                yield Clue(2 * trust.rarity("link", item), "its old title under that link")
            if self._is_next_notice():
                yield Clue(-7, "new words on the feed's only page")
        elif item.path == entry.path:
            yield Clue(3 * bool(item.path) * trust.rarity("path", item), "the same path on another site")
        elif item.site == entry.site and (has_other_ids or likeness.is_renumbered(item.path, entry.path)):
            yield Clue(-5 if (self.apart or 0) > MINUTE else -3, "a link with another number")
        elif item.site == entry.site and item.ids and item.ids == entry.ids:
            yield Clue(4 * trust.rarity("ids", item), "the same number in its link")
        elif likeness.is_respelt(item.path_words, entry.path_words):
            yield Clue(1, "nearly the same link")
        else:
            yield Clue(-2, "another link")

    def _is_next_notice(self) -> bool:
        """A status page or a forecast has one link. A developing story is retitled within hours."""
        item, entry = self.item, self.entry
        if item.entry.guid or not self.apart or self.trust.distinct("link") > 1:
            return False
        if item.title == entry.title:
            return item.text != entry.text and not likeness.has_grown(item, entry)
        if self.lacks_own_page and likeness.is_next_title(item, entry):
            return True
        has_kept_text = item.text == entry.text != "" or likeness.has_grown(item, entry)
        return not has_kept_text and (
            self.apart > 6 * HOUR or likeness.has_other_numbers(item.title, entry.title)
        )

    def _is_next_issue(self) -> bool:
        """A bulletin or a comic may repeat all but its date and what its file holds, even the file's name."""
        item, entry = self.item, self.entry
        if (self.apart or 0) <= MINUTE or (item.entry.guid and item.entry.guid == entry.entry.guid):
            return False
        if item.has_recording and entry.has_recording and item.files == entry.files:
            if self.trust.distinct("files") > 1:  # Each episode's file has a name of its own.
                return False
            is_reissued = self.has_new_guid and not self._has_redated_guid()
            return item.site == entry.site and (
                likeness.is_other_recording(item, entry) or (is_reissued and self.lacks_own_page)
            )
        return self.lacks_own_page and likeness.each_has_its_own(item.pictures, entry.pictures)

    def _move(self) -> Clue | None:
        item, entry = self.item, self.entry
        movers = self.trust.movers(item, entry) if item.link != entry.link else 0
        if movers < 2 or (item.site == entry.site and self.is_redated):
            return None
        if movers == 2 and self.text_likeness < 0.5 and min(len(item.text), len(entry.text)) >= SENTENCE:
            return None
        return Clue(1.5 if movers == 2 else 3, "moved together with other posts")

    def _title(self, is_named: bool) -> Iterator[Clue]:
        item, entry = self.item, self.entry
        if not (item.title and entry.title):
            if item.title or entry.title:
                yield Clue(-1.5, "gained or lost its title")
            return
        most = min(4, 1.5 + len(item.title_words) / 3)
        if item.title == entry.title or item.entry.title == entry.entry.title:
            yield Clue(most * self.trust.rarity("title", item), "the same title")
        elif likeness.is_renumbered(item.title, entry.title):
            # Without a guid or link, the title is a post's only name.
            yield Clue(-3 if item.guid or item.link else -6, "a title with another number")
        elif not is_named and likeness.has_one_word_swapped(item.title_words, entry.title_words):
            yield Clue(-3, "a title with one other word")  # As in "Engineer in Leeds" and "Engineer in York".
        elif not is_named and likeness.has_other_numbers(item.title, entry.title):
            yield Clue(-2, "other numbers in its title")
        else:
            alike = self.trust.beyond_usual(likeness.of_titles, item, entry)
            yield Clue(_graded(alike, -2, 0.25, most), "a similar title" if alike > 0.25 else "another title")

    def _text(self, is_named: bool, has_moved: bool) -> Iterator[Clue]:
        item, entry, alike = self.item, self.entry, self.text_likeness
        if not (item.text and entry.text):
            return
        most = min(4, 0.5 + min(len(item.text_words), len(entry.text_words)) / 6)
        # A feed that gathers several sites may have two posts with one title and date.
        is_foreign = item.site != entry.site and not (
            has_moved or item.has_recording or item.guid == entry.guid != ""
        )
        if item.text == entry.text or item.entry.content_html == entry.entry.content_html:
            yield Clue(most * self.trust.rarity("text", item), "the same text")
        elif is_foreign and item.site and entry.site and not likeness.has_grown(item, entry):
            yield Clue(-7, "a text of its own on another site")
        else:
            # Under a post's own guid or link, the text below a title is often rewritten.
            least = -min(most, 1.5 if is_named and item.title else 3.5)
            yield Clue(_graded(alike, least, 0.5, most), "a similar text" if alike > 0.5 else "another text")

    def _date(self) -> Iterator[Clue]:
        item, apart = self.item, self.apart
        if item.date is None or apart is None:
            if item.date == self.entry.date and item.link == self.entry.link != "" and not self.has_new_guid:
                yield Clue(1.5, "no date that says otherwise")
        elif apart == 0:
            # All of a day's posts have one date if it comes without a time.
            yield Clue((4.5 if item.date % DAY else 3) * self.trust.rarity("date", item), "the same date")
        elif apart <= MINUTE:
            yield Clue(2 * self.trust.rarity("date", item), "nearly the same date")
        else:
            # A page that keeps its link and title may be brought up to date at any age.
            is_recent = apart <= 2 * DAY or (item.link, item.title) == (self.entry.link, self.entry.title)
            yield Clue(-0.5 if apart <= 6 * HOUR else -1.5 if is_recent else -2.5, "another date")

    def _files(self) -> Iterator[Clue]:
        item, entry = self.item, self.entry
        both_recorded = item.has_recording and entry.has_recording
        if both_recorded and item.files == entry.files:
            yield Clue(3 * self.trust.rarity("files", item), "the same file")
        elif both_recorded and self.is_redated:
            if not likeness.is_renamed_file(item.files[0], entry.files[0]):
                yield Clue(-10, "another recording")  # As an hourly bulletin has, under one title and text.
        elif item.file_size and item.file_size == entry.file_size:
            yield Clue(3, "a file of the same size")
        elif item.site == entry.site and item.link != entry.link:
            # Nothing else may tell apart the photographs of one day, or those without a caption.
            ours, theirs = item.files + item.pictures, entry.files + entry.pictures
            is_vague = not (item.date or 0) % DAY or len(item.text) < SENTENCE
            if likeness.each_has_its_own(ours, theirs):
                yield Clue(-10 if is_vague else -2, "other pictures or files")

    def _changes(self) -> Iterator[Clue]:
        """A post has an address, a date and content. If only one of the three has changed, it was edited."""
        item, entry = self.item, self.entry
        for pair in ("address_and_date", "address_and_content", "date_and_content"):
            if (ours := getattr(item, pair)) and ours == getattr(entry, pair):
                yield Clue(
                    7 * self.trust.rarity(pair, self.item) ** 2, f"its {pair.replace('_', ' ')} unchanged"
                )
                return
        traits = ("undated_guid", "path", "ids", "title", "text", "files")
        has_kept_any = any(
            (ours := getattr(item, trait)) and ours == getattr(entry, trait) for trait in traits
        )
        if not has_kept_any and (self.apart is None or self.apart > MINUTE):
            # A newspaper tells one story twice, in nearly the same words.
            yield Clue(-3, "nothing unchanged")


def _graded(alike: float, least: float, even: float, most: float) -> float:
    """Points that rise from `least` at a likeness of 0, through none at `even`, to `most` at 1."""
    return least * (1 - alike / even) if alike < even else most * (alike - even) / (1 - even)
