"""Telling a title whose spelling was mended from the title of a similar post."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

# How many places may be mended at once.
MOST_MENDS = 4
# How many letters may change in a long word. In a shorter one, two make another word: North and South.
LONG_WORD = 6
MISSPELT_LETTERS = 2
# A word this short, such as "the", may have been left out or doubled.
SMALL_WORD = 3
# In characters. Comparing takes quadratic time, so longer titles count as different.
LONGEST_TITLE = 300

# What tells the parts of a series apart: the B of "Plan B", and the IV of "Episode IV".
_LABEL = re.compile(r"[a-z]|[ivx]+")
_DIGIT = re.compile(r"\d")


def is_mended(old: Sequence[str], new: Sequence[str]) -> bool:
    """Compare two titles' words. Part 2 is no misspelling of Part 1, nor York of Leeds."""
    if max(len(" ".join(old)), len(" ".join(new))) > LONGEST_TITLE:
        return False
    mends = [
        ("".join(old[old_start:old_end]), "".join(new[new_start:new_end]))
        for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]
    return bool(old and new) and len(mends) <= MOST_MENDS and all(_is_slip(*mend) for mend in mends)


def _is_slip(old: str, new: str) -> bool:
    if sorted(_DIGIT.findall(old)) != sorted(_DIGIT.findall(new)):
        return False
    longest = max(len(old), len(new))
    if not (old and new):
        return longest <= SMALL_WORD
    if _LABEL.fullmatch(old) and _LABEL.fullmatch(new):
        return False
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    changed = longest - sum(block.size for block in blocks)
    return changed <= (MISSPELT_LETTERS if longest >= LONG_WORD else 1)
