"""When a change to what a feed says of itself is worth a `feed.updated`."""

import json
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from crawler.model import LastDocument
from crawler.policy.edits import without_visits

# A time of day with any date before it and zone after it, or an epoch time: a build date in running text.
_BUILD_DATE = re.compile(
    r"(\w{3}, )?(\d\d? \w{3,9} \d{4}|\w{3,9} +\d\d?,? \d{4}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4})?,?[ T]?"
    r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
)
# A day in running text, as in "Incidents as at Friday, 1 November" or "Prices on 2026-03-01".
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?(ember)?|ober)\b\.?"
_DAY = re.compile(
    r"\b((mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?,? )?"
    rf"((\d\d?(st|nd|rd|th|\.)? (of )?{_MONTH}|{_MONTH} \d\d?(st|nd|rd|th)?\b)(,? \d{{4}})?"
    r"|\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})",
    re.IGNORECASE,
)
_CACHE_BUSTER = re.compile(r"(?<=[?&])(_|t|ts|cb|r|rand|random|nocache|time|timestamp)=[\w.-]*")
# An address up to its query, or else a word.
_PATH_OR_WORD = re.compile(r'(//[^\s?"]*)|[\w-]+', re.ASCII)


class Change(Enum):
    WORDS = auto()
    # As in "1,204 members online", or a token in the query of a picture's address.
    NUMBERS = auto()


def changed_fields(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Change]:
    changes = {}
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) == new.get(name):
            continue
        before, after = _essence(old.get(name)), _essence(new.get(name))
        if _without_numbers(before) != _without_numbers(after):
            changes[name] = Change.WORDS
        elif before != after:
            changes[name] = Change.NUMBERS
    return changes


def count_changes(last: LastDocument, changes: Mapping[str, Change]) -> bool:
    """Record which fields a successful check found changed, and say whether to announce that now.

    A field may be changing at every check if only its numbers changed, or if it changed at the last check
    too. It is then held, and announced once a check finds it at rest.
    """
    was_held = last.changing_fields
    is_held = {name: name in was_held or change is Change.NUMBERS for name, change in changes.items()}
    last.changing_fields = is_held
    has_come_to_rest = any(held and name not in changes for name, held in was_held.items())
    return has_come_to_rest or not all(is_held.values())


def _essence(value: Any) -> str:
    text = json.dumps(without_visits(value), ensure_ascii=False)
    return _CACHE_BUSTER.sub("", _DAY.sub("", _BUILD_DATE.sub("", text)))


def _without_numbers(text: str) -> str:
    def replace(found: re.Match[str]) -> str:
        is_number = not found[1] and any(character.isdigit() for character in found[0])
        return "0" if is_number else found[0]

    return _PATH_OR_WORD.sub(replace, text)
