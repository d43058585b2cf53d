"""How alike two posts' titles, texts, paths and dates are."""

import re
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import OSA, Indel

from crawler.model import DAY
from crawler.policy.identity.traits import SENTENCE, Traits
from crawler.policy.links import comparable

# Comparing takes quadratic time, so only this many words or characters are compared.
MOST_COMPARED = 500

# What tells the parts of a series apart: the 2 of "Part 2", the B of "Plan B" and the IV of "Episode IV".
_LABEL = re.compile(r"\d+|(?<=\w[ -])([b-z]|[ivx]{2,4}|a$)\b")
_NUMBER = re.compile(r"\d+")
_MIDNIGHT = re.compile(r"(?<![\d:+-])00:00(:00)?(?![\d:])")


def of_titles(one: Traits, other: Traits) -> float:
    """From 0 to 1, by the words in any order. Any two titles share letters, which count only for a typo."""
    letters = _ratio(one.title, other.title)
    return max(_ratio(sorted(one.title_words), sorted(other.title_words)), letters if letters > 0.8 else 0)


def of_texts(one: Traits, other: Traits) -> float:
    return max(_ratio(one.text_words, other.text_words), 0.95 * has_grown(one, other))


def has_grown(one: Traits, other: Traits) -> bool:
    """A new host adds its footer, and a status page puts its latest note on top."""
    shorter, longer = sorted((one.text, other.text), key=len)
    return len(shorter) >= SENTENCE and (longer.startswith(shorter) or longer.endswith(shorter))


def is_renumbered(one: str, other: str) -> bool:
    """Are two titles or paths the same but for their numbers? 2062 for 2026 is only a typo."""
    if _LABEL.sub("0", one) != _LABEL.sub("0", other):
        return False
    ours, theirs = ([sorted(label[0]) for label in _LABEL.finditer(each)] for each in (one, other))
    return ours != theirs


def is_next_title(one: Traits, other: Traits) -> bool:
    """As "News at 3" follows "News at 2", and "Tuesday's briefing" follows "Monday's briefing"."""
    return is_renumbered(one.title, other.title) or has_one_word_swapped(one.title_words, other.title_words)


def has_other_numbers(one: str, other: str) -> bool:
    """As two reports have that a machine wrote to one pattern. 2062 for 2026 is only a typo."""
    return each_has_its_own(
        *(["".join(sorted(digits)) for digits in _NUMBER.findall(each)] for each in (one, other))
    )


def each_has_its_own(one: Iterable[str], other: Iterable[str]) -> bool:
    ours, theirs = set(one), set(other)
    return bool(ours - theirs and theirs - ours)


def has_one_word_swapped(one: Sequence[str], other: Sequence[str]) -> bool:
    """For another word, and not for a better spelling."""
    swaps = [pair for pair in zip(one, other, strict=False) if pair[0] != pair[1]]
    if len(one) != len(other) or len(swaps) != 1:
        return False
    old, new = (word[:MOST_COMPARED] for word in swaps[0])
    return OSA.distance(old, new) > max(1, len(new) // 4)


def is_respelt(one: Sequence[str], other: Sequence[str]) -> bool:
    """Do two paths have nearly the same words?"""
    return _ratio(one, other) >= 0.75 and not has_one_word_swapped(one, other)


def is_renamed_file(one: str, other: str) -> bool:
    return _ratio(one, other) >= 0.9 and _NUMBER.findall(one) == _NUMBER.findall(other)


def is_other_recording(one: Traits, other: Traits) -> bool:
    """Do two files of one name, such as latest.mp3, differ in their size or their folder?"""
    if one.file_size and other.file_size:
        return one.file_size != other.file_size
    ours, theirs = (comparable(post.entry.enclosures[0].url).partition("?")[0] for post in (one, other))
    return ours != theirs


def seconds_apart(item: Traits, entry: Traits) -> float | None:
    """A date that has only lost its time of day has not moved."""
    if item.date is None or entry.date is None:
        return None
    # Midnight is the publisher's own, which only the written date shows.
    is_midnight = item.date % DAY == 0 or _MIDNIGHT.search(item.entry.written_date)
    if (
        is_midnight
        and 0 < entry.date - item.date < DAY
        and item.text == entry.text
        and item.link == entry.link
    ):
        return 0
    return abs(item.date - entry.date)


def _ratio(one: Sequence[str], other: Sequence[str]) -> float:
    return Indel.normalized_similarity(one[:MOST_COMPARED], other[:MOST_COMPARED]) if one and other else 0


def are_strangers(one: Traits, other: Traits) -> bool:
    """Do two posts differ in their link and in all their words, whatever their guids and dates say?"""
    if one.link and one.link == other.link:
        return False
    alike = [of_titles(one, other)] if one.title and other.title else []
    alike += [of_texts(one, other)] if one.text and other.text else []
    return bool(alike) and max(alike) < 0.5
