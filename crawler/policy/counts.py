"""Telling the counters among a post's extension elements, such as its comments, views and ratings."""

import re
from typing import Any

_COUNTER = re.compile(
    r"comments|replies|total|count|views|statistics|stats|rating|community|likes|votes|score|points"
    r"|favou?rites|downloads|plays|shares|hits|hit_parade|seeders|leechers|peers|reactions|boosts|reblogs",
    re.IGNORECASE,
)
_NUMBERS = re.compile(r"[\d\s.,/%+-]*[kKM]?")


def without_counters(elements: list[dict[str, Any]], *, in_counter: bool = False) -> list[Any]:
    """Extension elements, less the numbers that readers change rather than the publisher."""
    kept = []
    for element in elements:
        is_counter = in_counter or _is_counter(element["name"])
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


def _is_counter(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+", name)
    return any(_COUNTER.fullmatch(word) for word in (name, name.lstrip("_"), *words))


def _is_number(text: str | None) -> bool:
    return _NUMBERS.fullmatch(text or "") is not None
