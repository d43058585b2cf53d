"""`srcset`: the sizes in which a picture is offered. nh3 does not look at the addresses in it."""

import re
from itertools import islice

from crawler.formats.html.tags import Tag
from crawler.formats.links import Place

# An address may hold commas, but cannot end in one.
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|([^,]*))")
_DESCRIPTOR = re.compile(r"(?:[0-9]{1,6}w|[0-9]{1,3}(?:\.[0-9]{1,6})?x)?")
_MOST_CANDIDATES = 40  # Each may be given a long base.
# `auto` works only with `loading="lazy"`. Without that, browsers give the picture a wrong shape.
_AUTO_SIZE = re.compile(r"^auto\s*(?:,\s*|$)", re.IGNORECASE)


def mend(tag: Tag, place: Place) -> str | None:
    """Keep only the candidates that are web addresses, made absolute. Returns the largest."""
    # A lazy loader's `data-srcset` or `data-lazy-srcset` comes before the placeholder in `srcset`.
    names = sorted([name for name in tag.attributes if name.endswith("srcset")], key=len, reverse=True)
    if not names:
        tag.set("sizes", None)
        return None
    candidates = next(filter(None, (_candidates(tag.get(name), place) for name in names)), [])
    sizes = _AUTO_SIZE.sub("", tag.get("sizes") or tag.get("data-sizes") or tag.get("data-lazy-sizes"))
    tag.set("srcset", ", ".join(f"{url} {size}".rstrip() for url, size in candidates))
    tag.set("sizes", sizes if candidates else None)
    return max(candidates, key=lambda candidate: float(candidate[1][:-1] or 1))[0] if candidates else None


def _candidates(written: str, place: Place) -> list[tuple[str, str]]:
    found = []
    for candidate in islice(_CANDIDATE.finditer(written), _MOST_CANDIDATES):
        url, size = place.file(candidate[1].rstrip(",")), (candidate[2] or "").strip().lower()
        if url and _DESCRIPTOR.fullmatch(size):
            found.append((url.replace(" ", "%20").rstrip(","), size))
    return found
