"""How closely extracted articles match the text that people marked, beside plain Trafilatura.

The folder holds `NAME.html.gz` for each page, and `ground-truth.json`, which gives each name's `url` and
`articleBody`. Both extractors are scored on runs of four words ("shingles"). Pages that are marked as not
free are left out, since Feedwright gives no article for them.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import trafilatura

from crawler.content import extract
from crawler.formats.errors import Unreadable
from crawler.formats.html import plain_text

SHINGLE_WORDS = 4
# The pages were saved as UTF-8, whatever they declare.
CONTENT_TYPE = "text/html; charset=utf-8"


@dataclass(frozen=True)
class Page:
    name: str
    url: str
    body: bytes
    marked_text: str


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def free_pages(folder: Path) -> list[Page]:
    truth = json.loads((folder / "ground-truth.json").read_bytes())
    pages = []
    for name, marked in sorted(truth.items()):
        body = gzip.decompress((folder / f"{name}.html.gz").read_bytes())
        if not _is_paid(body):
            pages.append(Page(name, marked["url"], body, marked["articleBody"]))
    return pages


def _is_paid(body: bytes) -> bool:
    try:
        tree = extract.read_page(body, CONTENT_TYPE)
    except Unreadable:
        return False  # It stays in, and counts against Feedwright.
    return tree is not None and extract.is_paywalled(tree)


def with_feedwright(page: Page) -> str:
    try:
        tree = extract.read_page(page.body, CONTENT_TYPE)
        return "" if tree is None else plain_text(extract.article_in(tree, page.url).html)
    except Unreadable:
        return ""


def with_trafilatura(page: Page) -> str:
    return trafilatura.extract(page.body, include_comments=False) or ""


def shingles(text: str) -> Counter[tuple[str, ...]]:
    """A text of one to three words is one shingle."""
    words = re.findall(r"\w+", text)
    starts = range(max(1, len(words) - SHINGLE_WORDS + 1)) if words else ()
    return Counter(tuple(words[start : start + SHINGLE_WORDS]) for start in starts)


def score(extracted_text: str, marked_text: str) -> Score:
    extracted, marked = shingles(extracted_text), shingles(marked_text)
    shared = (extracted & marked).total()
    return Score(precision=shared / max(1, extracted.total()), recall=shared / max(1, marked.total()))


def average(scores: list[Score]) -> Score:
    """Each page counts the same, however long it is."""
    return Score(fmean(each.precision for each in scores), fmean(each.recall for each in scores))


def _report(name: str, extractor: Callable[[Page], str], pages: list[Page]) -> None:
    started = time.process_time()
    texts = [extractor(page) for page in pages]
    milliseconds = 1000 * (time.process_time() - started) / len(pages)
    scores = [score(text, page.marked_text) for text, page in zip(texts, pages, strict=True)]
    whole = average(scores)
    # Tune on the odd pages, and let the even ones show whether a rule holds elsewhere.
    odd, even = average(scores[::2]), average(scores[1::2] or scores)
    print(
        f"{name:<12} F1 {whole.f1:.3f} (odd pages {odd.f1:.3f}, even pages {even.f1:.3f}), "
        f"precision {whole.precision:.3f}, recall {whole.recall:.3f}, "
        f"{texts.count('')} with no text, {milliseconds:.0f} ms of CPU a page"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "ground-truth.json").is_file():
        parser.error(f"{folder} holds no ground-truth.json")
    pages = free_pages(folder)
    if not pages:
        parser.error(f"{folder} holds no free page")
    print(f"{len(pages)} free pages")
    _report("Feedwright", with_feedwright, pages)
    _report("Trafilatura", with_trafilatura, pages)


if __name__ == "__main__":
    main()
