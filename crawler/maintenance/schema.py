"""The whole schema: the core tables, and those that features define beside their queries."""

import pkgutil
from importlib import import_module

from sqlalchemy import MetaData

import crawler.store
from crawler.store import tables


def whole_schema() -> MetaData:
    for module in pkgutil.iter_modules(crawler.store.__path__):
        import_module(f"crawler.store.{module.name}")
    return tables.metadata
