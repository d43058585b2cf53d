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

# A function that gives text without its secrets. `None` in its place means that there is nothing to hide.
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
    # Whether this shape, or any shape inside it, has a `FormerAddress` field.
    has_former_addresses: bool


_UNDECLARED = _Shape(frozenset(), None, Owner(), (), (), {}, False)


def masked(db: Database, kind: Any, view: Any, *, about_feed: int | None = None) -> Any:
    """`view`, which is of the type `kind`. `about_feed` is the owner of a view that does not name one."""
    owners = {about_feed, *_owners_in(kind, [view])}
    secrets: Secrets = {}
    if ids := [feed_id for feed_id in owners if feed_id is not None]:
        with db.read() as tx:
            secrets = feeds.secrets_of(tx, ids)
    mask = _Mask(secrets, is_all_public=len(secrets) == len(ids) and not any(secrets.values()))
    return mask.apply(kind, view, mask.hiding_for(about_feed, Owner(spares_other_addresses=True)))


def _owners_in(kind: Any, values: list[Any]) -> Iterator[int | None]:
    """It takes one field of all the views at a time, since a page has a thousand of one shape."""
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    views = [item for item in items if isinstance(item, dict)]
    for shape in _shapes_in(kind):
        if shape.owner_field:
            yield from {_owner_of(shape, view) for view in views}
        for name, inner in shape.nested.items():
            yield from _owners_in(inner, [view[name] for view in views if view.get(name)])


@dataclass(frozen=True, slots=True)
class _Mask:
    secrets: Secrets
    # As is usual, no view in the answer is about a private feed.
    is_all_public: bool

    def apply(self, kind: Any, value: Any, hide: Hide | None) -> Any:
        if isinstance(value, dict):
            return self._view(_shape_of(kind, value), value, hide)
        if isinstance(value, str):
            return hide(value) if hide else value
        if isinstance(value, list | tuple):
            return [self.apply(kind, item, hide) for item in value]
        # A record of another type could hold text that nobody has looked at.
        assert value is None or isinstance(value, int | float), f"a view cannot hold a {type(value)}"
        return value

    def _view(self, shape: _Shape, view: dict[str, Any], hide: Hide | None) -> dict[str, Any]:
        if shape.owner_field:
            hide = self.hiding_for(_owner_of(shape, view), shape.owner)
        if hide is None and self.is_all_public and not shape.has_former_addresses:
            return view
        shown = dict(view)
        for name, value in view.items():
            if value and name not in shape.public:
                former = privacy.without_sure_secret if name in shape.former_addresses else None
                shown[name] = self.apply(shape.nested.get(name), value, hide or former)
        return shown

    def hiding_for(self, feed_id: int | None, owner: Owner) -> Hide | None:
        if feed_id is None or feed_id not in self.secrets:  # Or the feed was erased just now.
            return privacy.without_paths
        if (secret := self.secrets[feed_id]) is None:
            return None
        if owner.spares_other_addresses or secret.is_former:
            return secret.cut_from
        return lambda text: secret.cut_from(privacy.without_paths(text))


def _owner_of(shape: _Shape, view: dict[str, Any]) -> int | None:
    owner = view.get(shape.owner_field or "")
    return owner["id"] if isinstance(owner, dict) else owner


def _shape_of(kind: Any, view: dict[str, Any]) -> _Shape:
    """Of a union such as `Event`, the first member whose fields the view has."""
    shapes = _shapes_in(kind)
    for shape in shapes:
        if len(shapes) == 1 or view.keys() >= shape.required:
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
    former_addresses = {name for name in marks if FormerAddress() in marks[name]}
    nested = {name: inner for name, inner in get_type_hints(kind).items() if _shapes_in(inner)}
    inner_shapes = [shape for inner in nested.values() for shape in _shapes_in(inner)]
    return _Shape(
        kind.__required_keys__,
        owner_field,
        owner,
        public={name for name in marks if Public() in marks[name]},
        former_addresses=former_addresses,
        nested=nested,
        has_former_addresses=bool(former_addresses)
        or any(each.has_former_addresses for each in inner_shapes),
    )


def _marks(annotation: Any) -> list[Any]:
    """The marks of `Annotated[str, mark]`, also from inside `NotRequired[…]` or a union."""
    if get_origin(annotation) is Annotated:
        return list(get_args(annotation)[1:])
    return [mark for inner in get_args(annotation) for mark in _marks(inner)]
