from dataclasses import fields, is_dataclass, replace

from crawler.model import Feed


def make_feed(base=None, **values):
    """A feed, or a copy of `base`, with each value put in whichever of its records has that field."""
    base = base or Feed(1, "https://example.com/feed", "example.com")
    records = {}
    for field in fields(Feed):
        record = getattr(base, field.name)
        if is_dataclass(record):
            own = {each.name: values.pop(each.name) for each in fields(record) if each.name in values}
            records[field.name] = replace(record, **own)
    return replace(base, **records, **values)
