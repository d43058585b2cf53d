"""The whole schema: the core tables, and those that each feature defines in its `queries.py`."""

import pkgutil
from importlib import import_module
from importlib.util import find_spec

from sqlalchemy import MetaData

import crawler
from crawler.store import jobs, tables  # noqa: F401 - the queue defines its own tables


def whole_schema() -> MetaData:
    for package in pkgutil.iter_modules(crawler.__path__, prefix="crawler."):
        queries = f"{package.name}.queries"
        if package.ispkg and find_spec(queries):
            import_module(queries)
    return tables.metadata
