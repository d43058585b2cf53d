"""When a change to what a feed says of itself is worth a `feed.updated`."""

import json
import re
from collections.abc import Mapping, Set
from typing import Any

from crawler.model import LastDocument
from crawler.policy.edits import without_visits

# A time of day with any date before it and zone after it, or an epoch time: a build date in running text.
_BUILD_DATE = re.compile(
    r"(\w{3}, )?(\d\d? \w{3,9} \d{4}|\w{3,9} +\d\d?,? \d{4}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4})?,?[ T]?"
    r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
)
_CACHE_BUSTER = re.compile(r"(?<=[?&])(_|t|ts|cb|r|rand|random|nocache|time|timestamp)=[\w.-]*")


def changed_fields(old: Mapping[str, Any], new: Mapping[str, Any]) -> set[str]:
    return {
        name
        for name in old.keys() | new.keys()
        if old.get(name) != new.get(name) and _essence(old.get(name)) != _essence(new.get(name))
    }


def count_changes(last: LastDocument, changed: Set[str]) -> bool:
    """Record which fields a successful check found changed, and say whether to announce that now.

    A field that changed at the last check too may be changing at every one. It is announced once it rests.
    """
    was_held: dict[str, bool] = json.loads(last.changing_fields or "{}")
    is_held = {name: name in was_held for name in sorted(changed)}
    last.changing_fields = json.dumps(is_held) if is_held else None
    has_come_to_rest = any(held and name not in changed for name, held in was_held.items())
    return has_come_to_rest or not all(is_held.values())


def _essence(value: Any) -> str:
    return _CACHE_BUSTER.sub("", _BUILD_DATE.sub("", json.dumps(without_visits(value))))
