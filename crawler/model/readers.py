"""Readers, and what they ask for."""

from dataclasses import dataclass, field
from typing import Literal, get_args

# The command line's own reader. It stands for the operator, so it needs no plan to boost a feed.
LOCAL_READER = "local"
Plan = Literal["free", "pro", "team"]
PLANS = get_args(Plan)

# Entries are listed newest first: by when Feedwright found them, or by their own dates.
Order = Literal["found", "published"]


@dataclass(frozen=True, slots=True)
class Listed:
    """A feed as a subscription list names it. `folder` runs from the outermost folder inwards."""

    url: str
    title: str | None = None
    folder: tuple[str, ...] = ()
    private: bool = False
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    # Only for writing a list.
    site_url: str | None = None
    # The names of its attributes in the list that mean nothing here, such as another reader's rules.
    ignored: tuple[str, ...] = field(default=(), compare=False)
