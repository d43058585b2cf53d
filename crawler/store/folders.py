"""A subscription's folder: its names from the outermost inwards, stored as a JSON list."""

import json
from collections.abc import Collection
from unicodedata import normalize

from sqlalchemy import ColumnElement, func, or_

from crawler.store.tables import subscriptions

Folder = tuple[str, ...]


def to_column(folder: Collection[str]) -> str | None:
    # macOS writes accents apart from their letters, which would make two folders of one name.
    return json.dumps([normalize("NFC", name) for name in folder]) if folder else None


def from_column(stored: str | None) -> Folder:
    return tuple(json.loads(stored or "[]"))


def holds_subscription(folder: Folder) -> ColumnElement[bool]:
    """Is a subscription in this folder, or in one inside it?

    A lone `News/Local` is a folder of that very name, and also the folder `Local` inside `News`.
    """
    readings = {folder}
    if len(folder) == 1:
        readings.add(tuple(name.strip() for name in folder[0].split("/") if name.strip()) or folder)
    # `["News"` starts both `["News"]` and `["News", "Local"]`. LIKE would ignore case on SQLite.
    starts = sorted((to_column(names) or "").removesuffix("]") for names in readings)
    return or_(*(func.substr(subscriptions.c.folder, 1, len(start)) == start for start in starts))
