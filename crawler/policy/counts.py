"""Telling the counters in a post, such as its comments, views and ratings."""

import json
import re
from typing import Any

_COUNTER = re.compile(
    r"comments|replies|total|count|views|statistics|stats|rating|community|likes|votes|score|points"
    r"|favou?rites|downloads|plays|shares|hits|hit_parade|seeders|leechers|peers|reactions|boosts|reblogs",
    re.IGNORECASE,
)
_NUMBERS = re.compile(r"[\d\s.,/%+-]*[kKM]?")
_COUNTED = ("comment", "replies", "views", "likes", "upvotes", "retweets", "reactions")
_LABELS = (*_COUNTED, "points", "votes", "downloads", "seeders", "leechers")
_COUNTED_WORDS = re.compile(
    rf"\b\d[\d,.]{{0,12}}k? ({'|'.join(_COUNTED)})s?\b|\b({'|'.join(_LABELS)})s?: +\d[\d,.]*", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r'(?<=")\d{1,12}(?=")')


def without_counters(elements: list[dict[str, Any]], *, in_counter: bool = False) -> list[Any]:
    """Extension elements, less the numbers that readers change rather than the publisher."""
    kept = []
    for element in elements:
        # The name may be an attribute's value, as in <attr name="seeders" value="4"/>.
        names = [
            element["name"],
            *(value for value in dict(element["attributes"]).values() if value.isalpha()),
        ]
        is_counter = in_counter or any(map(_is_counter, names))
        text = None if is_counter and _is_number(element["text"]) else element["text"]
        attributes = {
            name: value
            for name, value in dict(element["attributes"]).items()
            if not ((is_counter or _is_counter(name)) and _is_number(value))
        }
        children = without_counters(element["children"], in_counter=is_counter)
        # A counter may be left out while it is zero, so its appearing is no change either.
        if text or attributes or children or not is_counter:
            kept.append((element["namespace"], element["name"], text, attributes, children))
    return kept


def without_counted_words(text: str) -> str:
    """A text without its "12 comments" or "Points: 7"."""
    # Searching for the words first is much quicker than trying the pattern at each place.
    lower = text.lower()
    return _COUNTED_WORDS.sub("", text) if any(word in lower for word in _LABELS) else text


def have_only_risen(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> bool:
    """Do extension elements differ only in whole numbers that went up, as a counter of any name does?"""
    before, after = (json.dumps(without_counters(elements)) for elements in (old, new))
    if _WHOLE_NUMBER.sub("", before) != _WHOLE_NUMBER.sub("", after):
        return False
    numbers = zip(_WHOLE_NUMBER.findall(before), _WHOLE_NUMBER.findall(after), strict=False)
    return all(int(was) <= int(now) for was, now in numbers)


def _is_counter(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+", name)
    return any(_COUNTER.fullmatch(word) for word in (name, name.lstrip("_"), *words))


def _is_number(text: str | None) -> bool:
    return _NUMBERS.fullmatch(text or "") is not None
