"""Pairing the items that no key recognised with stored entries, by the `rules`.

Each rule gives a post a signature, and posts with one signature are found through a dictionary. So the
time grows with the number of posts, and not with the number of pairs.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Set

from crawler.policy.identity.records import Decision, History, Reason
from crawler.policy.identity.rules import MOVE_RULES, POST_RULES, UPGRADE_RULES, Rule
from crawler.policy.identity.traits import SENTENCE, Traits

# How many posts with different titles must make the same move before it is believed of the site.
# Two are enough if they went to another site, and their texts do not speak against it.
MOVERS = 3
CLEAR_MOVERS = 2


def weigh(items: Mapping[int, Traits], listed: Set[int], history: History) -> dict[int, Decision]:
    """Decisions for those of the items, by position, that are stored entries other than the `listed`."""
    stored = _with_title_or_date_of(history.entries, items, also=history.outdated)
    if stored.keys() <= listed:
        return {}
    pairing = _Pairing(items, stored, listed)
    for rule in POST_RULES:
        pairing.apply(rule, stored.keys())
    if history.outdated:
        for rule in UPGRADE_RULES:
            pairing.apply(rule, history.outdated)
    for rule in MOVE_RULES:
        pairing.apply(rule, stored.keys())
    return _without_lone_moves(pairing.decisions, items, stored)


def _with_title_or_date_of(
    stored: Mapping[int, Traits], items: Mapping[int, Traits], also: Set[int]
) -> dict[int, Traits]:
    """Every rule needs one or the other, so the texts of the rest need not be looked at."""
    titles, dates = {item.title for item in items.values()}, {item.date for item in items.values()}
    return {
        entry_id: post
        for entry_id, post in stored.items()
        if post.date in dates or post.title in titles or entry_id in also
    }


class _Pairing:
    def __init__(self, items: Mapping[int, Traits], stored: Mapping[int, Traits], listed: Set[int]) -> None:
        self._items, self._stored, self._listed = dict(items), stored, listed
        self._paired: set[int] = set()
        self.decisions: dict[int, Decision] = {}

    def apply(self, rule: Rule, eligible: Set[int]) -> None:
        for position, entry_id in list(self._pairs(rule)):
            if entry_id in eligible and rule.confirms(self._items[position], self._stored[entry_id]):
                self.decisions[position] = Decision(rule.reason, entry_id)
                self._paired.add(entry_id)
                del self._items[position]

    def _pairs(self, rule: Rule) -> Iterator[tuple[int, int]]:
        if not self._items:
            return
        stored = _by_signature(self._stored, rule)
        for signature, positions in _by_signature(self._items, rule).items():
            ids = stored.get(signature, [])
            # If one of a kind is still listed, they are posts that happen to be alike.
            if not self._listed.isdisjoint(ids):
                continue
            # Paired entries count here. Otherwise a bulletin that is new amid a move would be taken
            # for the one that has just scrolled out.
            if rule.pairs_several or len(positions) == len(ids) == 1:
                unpaired = (entry_id for entry_id in ids if entry_id not in self._paired)
                yield from zip(positions, unpaired, strict=False)


def _by_signature(posts: Mapping[int, Traits], rule: Rule) -> dict[Hashable, list[int]]:
    groups = defaultdict[Hashable, list[int]](list)
    for number, post in posts.items():
        if (signature := rule.signature(post)) is not None:
            groups[signature].append(number)
    return groups


def _without_lone_moves(
    decisions: Mapping[int, Decision], items: Mapping[int, Traits], stored: Mapping[int, Traits]
) -> dict[int, Decision]:
    """Drop the decisions that rest on a move, unless enough posts went from that site to this one."""
    moves: dict[int, tuple[str, str]] = {}
    movers = defaultdict[tuple[str, str], set[str]](set)
    clear_movers = defaultdict[tuple[str, str], set[str]](set)
    for position, decision in decisions.items():
        item, entry = items[position], stored[decision.entry_id or 0]
        move = moves[position] = entry.site, item.site
        movers[move].add(item.title or item.path)
        if len(clear_movers[move]) < CLEAR_MOVERS and _is_clear_move(item, entry):
            clear_movers[move].add(item.title or item.path)

    def is_believed(move: tuple[str, str]) -> bool:
        return len(movers[move]) >= MOVERS or len(clear_movers[move]) >= CLEAR_MOVERS

    return {
        position: decision
        for position, decision in decisions.items()
        if decision.reason is not Reason.MOVED_TOGETHER or is_believed(moves[position])
    }


def _is_clear_move(item: Traits, stored: Traits) -> bool:
    is_short = min(len(item.text), len(stored.text)) < SENTENCE
    return item.site != stored.site and (is_short or item.shares_wording(stored))
