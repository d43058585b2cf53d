"""How an entry's fields are stored. A few have columns, and the others share one column of JSON.

It all follows from `model.Entry`, so a new field needs no change here and no migration.
"""

import json
from dataclasses import fields
from typing import Any

from pydantic_core import from_json

from crawler.model import Entry, Podcast
from crawler.store.tables import entries

# The `written_` fields serve only to be hashed.
FIELDS = [field.name for field in fields(Entry) if not field.name.startswith("written_")]
COLUMNS = [name for name in FIELDS if name in entries.c]
_DETAILS = [name for name in FIELDS if name not in entries.c]

encode_records = json.JSONEncoder(
    ensure_ascii=False,
    separators=(",", ":"),
    default=lambda record: {name: getattr(record, name) for name in record.__slots__},
).encode
_EMPTY_DETAILS = encode_records({name: getattr(Entry(), name) for name in _DETAILS})
_EMPTY_PODCAST = encode_records(Podcast())


def to_columns(entry: Entry) -> dict[str, Any]:
    details = {name: value for name in _DETAILS if (value := getattr(entry, name))}
    return {name: getattr(entry, name) for name in COLUMNS} | {"details": encode_records(details)}


def read_details(stored: str) -> dict[str, Any]:
    """The fields of a `details` column. Those that were empty, or did not exist yet, get their defaults."""
    details: dict[str, Any] = from_json(_EMPTY_DETAILS) | from_json(stored)
    if details["podcast"]:
        details["podcast"] = from_json(_EMPTY_PODCAST) | details["podcast"]
    return details
