"""Subscription lists: OPML, or URLs as text or CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from w3lib.encoding import html_to_unicode

from crawler.formats.opml import read_opml
from crawler.formats.text import one_line, scrub
from crawler.model import InvalidInput, Listed

_SAMPLE_ROWS = 200
_STRAY_NULS = 8  # More than these make a binary file.
_OPML = re.compile(r"<(?:opml|outline)[\s>]", re.IGNORECASE)
_OTHER_FORMAT = re.compile(r"""\s*(?:<[?!]|<\w+[\s>]|\{|\[\s*["{]|%PDF)""")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")  # They come along with a copied URL.
_SCHEME = r"(?:feed:)?[a-z]{2,10}://"
_BARE = r"(?:(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)\.?|\d+(?:\.\d+){3}|localhost)(?::\d+)?(?:[/?]\S*)?"
_LOGIN = r"(?!mailto:)[^\s:@/]+:[^\s@/]*@"
_SPACED_NAME = r"(?: [\w-]+)+\.(?:xml|rss|atom|json)"
_URL = re.compile(rf"{_SCHEME}\S+(?:{_SPACED_NAME})?|(?:{_LOGIN})?{_BARE}", re.IGNORECASE)
_URL_IN_LINE = re.compile(rf"""([(<"'])?\b({_SCHEME}(?:(?![,;|]{_SCHEME})[^\s<>"])+)""", re.IGNORECASE)
# Where two files were joined, and the first did not end in a line break.
_RUN_TOGETHER = re.compile(r"(?:\ufeff|(?<=[A-Za-z0-9])(?<!%..))(?=https?://)")
_FILE_NAME = re.compile(r"[^/]*\.(?:xml|rss|atom|json|html?)")
_TITLE_AFTER_URL = re.compile(r"(feed|rss|atom|xml|/)[,;|][A-Z][^/=.,;|]*$")
_FEED_WORD = re.compile(r"feed|rss|atom|xml", re.IGNORECASE)
# Best first. Headings are compared in lower case, without spaces or punctuation.
_FEED_HEADINGS = ("xmlurl", "feedurl", "rssurl", "feedlink", "rssfeed", "rss", "feed", "feeds")
_URL_HEADINGS = (*_FEED_HEADINGS, "url", "urls", "link", "address")
_TITLE_HEADINGS = ("title", "name", "feedtitle", "feedname", "text")
_FOLDER_HEADINGS = ("folder", "category", "group")

# A line's number, its text, and the feeds that it names.
Line = tuple[int, str, list[Listed]]


def read_list(data: bytes) -> tuple[list[Listed], list[tuple[str, str]]]:
    """The feeds, with their URLs as written; and what was skipped, with the reason."""
    text = html_to_unicode(None, data)[1]
    if _OPML.search(text):
        return read_opml(text)
    if text.count("\0") > _STRAY_NULS or _OTHER_FORMAT.match(text):
        raise InvalidInput("the file is not OPML or a list of URLs as text or CSV")
    text = _DIRECTION_MARKS.sub("", text)
    lines = [scrub(line).strip(" ") for line in io.StringIO(text, newline=None).read().split("\n")]
    lines = ["" if line.startswith("#") and not line.startswith(("#,", "#;")) else line for line in lines]
    delimiter = _delimiter(lines)
    feeds: list[Listed] = []
    skipped: list[tuple[str, str]] = []
    for number, line, found in _table(lines, delimiter) if delimiter else _plain(lines):
        feeds += found
        if not found:
            skipped.append((line[:200], f"line {number} holds no URL"))
    if not feeds:
        raise InvalidInput("the file holds no feed URLs")
    return feeds, skipped


def _delimiter(lines: list[str]) -> str | None:
    """What divides most lines into cells. A comma or semicolon inside a URL does not count."""
    sample = [line for line in lines[: 5 * _SAMPLE_ROWS] if "." in line][:_SAMPLE_ROWS]
    heading = next((line for line in lines if line), "")
    for delimiter in "\t;,|":
        if delimiter in heading and _column(heading.split(delimiter), _URL_HEADINGS) is not None:
            return delimiter
    votes = Counter(
        delimiter
        for line in sample
        for delimiter in "\t;,|"
        if delimiter in line and _divides(line, delimiter)
    )
    for delimiter, count in votes.most_common(1):
        # After a query it could be part of the URL, so such a line counts only if every line has a title.
        if 2 * count > len(sample) or all(line.partition(delimiter)[2][:1].isupper() for line in sample):
            return delimiter
    return None


def _divides(line: str, delimiter: str) -> bool:
    before, _, after = line.partition(delimiter)
    if _URL.fullmatch(line) and "/" in before:
        if _FILE_NAME.fullmatch(after):
            return False
        if not _URL.match(after.lstrip('"')):
            return bool(after) and "?" not in before and "/" not in after and "=" not in after
    cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
    return len(cells) > 1 and any(_URL.fullmatch(cell.strip()) for cell in cells)


def _plain(lines: list[str]) -> Iterator[Line]:
    parted = (_RUN_TOGETHER.sub(" ", line).strip() for line in lines)
    filled = ((number, line) for number, line in enumerate(parted, 1) if line)
    for index, (number, line) in enumerate(filled):
        urls = [_trimmed(opener, url) for opener, url in _URL_IN_LINE.findall(line)]
        if len(urls) == 1 and " " in line and _URL.fullmatch(line):
            urls = [line]
        elif not urls and _URL.fullmatch(bare := line.partition(" #")[0].lstrip("-*• ").strip("\"' ,;")):
            urls = [bare]
        if urls or index > 0:  # The first line may be a title.
            yield number, line, [Listed(url) for url in urls]


def _trimmed(opener: str, url: str) -> str:
    url = url.rstrip(",;|")
    if "?" not in url:
        url = _TITLE_AFTER_URL.sub(r"\1", url)
    return url.removesuffix({"(": ")", "'": "'"}.get(opener, ""))


def _rows(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        reader = read((line + "\n" for line in lines), strict=True)
        return [(reader.line_num, row) for row in reader]
    # A quote that is never closed would swallow the rows after it, so each line stands alone.
    try:
        alone = [(line, next(read([line]))) for line in lines]
        return [
            (number, row if _holds_url(row) else next(read([line.replace('"', "")])))
            for number, (line, row) in enumerate(alone, 1)
        ]
    except csv.Error as error:
        raise InvalidInput(f"the list cannot be read as CSV: {error}") from None


def _table(lines: list[str], delimiter: str) -> Iterator[Line]:
    rows = [(n, [cell.strip() for cell in row]) for n, row in _rows(lines, delimiter) if "".join(row).strip()]
    first = next((index for index, (_, row) in enumerate(rows) if _holds_url(row)), 0)
    headings = next((row for _, row in reversed(rows[:first]) if _column(row, _URL_HEADINGS) is not None), [])
    headings = headings or (rows[first - 1][1] if first else [])
    sample = [row for _, row in rows[first : first + _SAMPLE_ROWS]]
    url_column = _url_column(sample, headings)
    title_column, folder_column = _column(headings, _TITLE_HEADINGS), _column(headings, _FOLDER_HEADINGS)
    # One cell above the URLs is the list's title, not a column's.
    only_urls = sum(map(bool, headings)) < 2 and all(
        _URL.fullmatch(cell) and "/" in cell for row in sample if _holds_url(row) for cell in row if cell
    )
    for number, row in rows[first:]:
        if row == headings:
            continue
        title, folder = one_line(_cell(row, title_column)), one_line(_cell(row, folder_column))
        cells = row if only_urls or len(row) == 1 else [_cell(row, url_column)]
        if 0 < len(headings) < len(row) and all(cells) and not _holds_url(cells):  # A title's bare comma.
            cells = [_cell(row, url_column + len(row) - len(headings))]
        found = [Listed(cell, title, (folder,) if folder else ()) for cell in cells if _URL.fullmatch(cell)]
        yield number, " ".join(delimiter.join(row).split()), found


def _holds_url(row: list[str]) -> bool:
    return any(_URL.fullmatch(cell) for cell in row)


def _url_column(sample: list[list[str]], headings: list[str]) -> int:
    """Of the columns that hold URLs, the one headed like a feed's, or else the one most like feeds."""
    scores: Counter[int] = Counter()
    for row in sample:
        for index, cell in enumerate(row):
            if _URL.fullmatch(cell):
                scores[index] += 1 + ("/" in cell) + bool(_FEED_WORD.search(cell))
    named = _column([name if index in scores else "" for index, name in enumerate(headings)], _URL_HEADINGS)
    return max(scores, key=scores.__getitem__, default=0) if named is None else named


def _column(headings: list[str], names: tuple[str, ...]) -> int | None:
    plain = [re.sub(r"[\W_]", "", heading).lower() for heading in headings]
    return next((plain.index(name) for name in names if name in plain), None)


def _cell(row: list[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""
