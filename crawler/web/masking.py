"""What a token that may only read sees of an answer. It follows from the answer's shape.

Every address is cut after its origin, unless the shape says why it need not be: the view's `Owner` is a
public feed, or the field is `Public`. So a new route or field that says nothing gives nothing away.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from crawler.policy import privacy
from crawler.policy.secrets import Secret
from crawler.store import feeds
from crawler.store.database import Database
from crawler.store.shapes import FormerAddress, Owner, Public

# Gives text without its secrets. It is None where there is nothing to hide.
Hide = Callable[[str], str]
Secrets = Mapping[int, Secret | None]


@dataclass(frozen=True, slots=True)
class _Shape:
    """What matters here of a `TypedDict`."""

    required: frozenset[str]
    owner_field: str | None
    owner: Owner
    public: Collection[str]
    former_addresses: Collection[str]
    # The type of each field that holds other views.
    nested: dict[str, Any]


_UNDECLARED = _Shape(frozenset(), None, Owner(), (), (), {})


def masked(db: Database, kind: Any, view: Any, *, about_feed: int | None = None) -> Any:
    """`view`, which is of the type `kind`. `about_feed` is the owner of a view that does not name one."""
    owners = {*_owners_in(kind, view), *filter(None, [about_feed])}
    secrets: Secrets = {}
    if owners:
        with db.read() as tx:
            secrets = feeds.secrets_of(tx, owners)
    return _masked(kind, view, _hiding_for(about_feed, Owner(spares_other_addresses=True), secrets), secrets)


def _owners_in(kind: Any, value: Any) -> Iterator[int]:
    if isinstance(value, list):
        for item in value:
            yield from _owners_in(kind, item)
    elif isinstance(value, dict):
        shape = _shape_of(kind, value)
        if (owner := _owner_of(shape, value)) is not None:
            yield owner
        for name, inner in shape.nested.items():
            yield from _owners_in(inner, value.get(name))


def _masked(kind: Any, value: Any, hide: Hide | None, secrets: Secrets) -> Any:
    if isinstance(value, str):
        return hide(value) if hide else value
    if isinstance(value, list | tuple):
        return [_masked(kind, item, hide, secrets) for item in value]
    if not isinstance(value, dict):
        # A record of another type could hold text that nobody has looked at.
        assert value is None or isinstance(value, int | float), f"a view cannot hold a {type(value)}"
        return value
    shape = _shape_of(kind, value)
    if shape.owner_field:
        hide = _hiding_for(_owner_of(shape, value), shape.owner, secrets)
    shown = dict(value)
    # Most feeds are public, and then only the views inside this one need a look.
    for name in value if hide else value.keys() & {*shape.nested, *shape.former_addresses}:
        if name not in shape.public:
            former = privacy.without_sure_secret if name in shape.former_addresses else None
            shown[name] = _masked(shape.nested.get(name), value[name], hide or former, secrets)
    return shown


def _hiding_for(feed_id: int | None, owner: Owner, secrets: Secrets) -> Hide | None:
    if feed_id is None or feed_id not in secrets:  # Or the feed was erased just now.
        return privacy.without_paths
    if (secret := secrets[feed_id]) is None:
        return None
    if owner.spares_other_addresses:
        return secret.cut_from
    return lambda text: secret.cut_from(privacy.without_paths(text))


def _owner_of(shape: _Shape, view: dict[str, Any]) -> int | None:
    owner = view.get(shape.owner_field or "")
    return owner["id"] if isinstance(owner, dict) else owner


def _shape_of(kind: Any, view: dict[str, Any]) -> _Shape:
    """Of a union such as `Event`, the first member whose fields the view has."""
    for shape in _shapes_in(kind):
        if view.keys() >= shape.required:
            return shape
    return _UNDECLARED


@cache
def _shapes_in(kind: Any) -> tuple[_Shape, ...]:
    """The shapes that a type such as `list[Entry] | None` names."""
    if is_typeddict(kind):
        return (_read_shape(kind),)
    inner = get_args(kind)[:1] if get_origin(kind) is Annotated else get_args(kind)
    return tuple(shape for each in inner for shape in _shapes_in(each))


def _read_shape(kind: Any) -> _Shape:
    marks = {name: _marks(hint) for name, hint in get_type_hints(kind, include_extras=True).items()}
    owners = [(name, mark) for name in marks for mark in marks[name] if isinstance(mark, Owner)]
    owner_field, owner = owners[0] if owners else (None, Owner())
    return _Shape(
        kind.__required_keys__,
        owner_field,
        owner,
        public={name for name in marks if Public() in marks[name]},
        former_addresses={name for name in marks if FormerAddress() in marks[name]},
        nested={name: inner for name, inner in get_type_hints(kind).items() if _names_a_shape(inner)},
    )


def _names_a_shape(kind: Any) -> bool:
    return is_typeddict(kind) or any(map(_names_a_shape, get_args(kind)))


def _marks(annotation: Any) -> list[Any]:
    """The marks of `Annotated[str, mark]`, also from inside `NotRequired[…]` or a union."""
    if get_origin(annotation) is Annotated:
        return list(get_args(annotation)[1:])
    return [mark for inner in get_args(annotation) for mark in _marks(inner)]
