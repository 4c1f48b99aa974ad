"""The base of immutable values that check their arguments and cache derived data."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, wraps
from numbers import Number
from types import MemberDescriptorType
from typing import Any, ClassVar, NoReturn

import numpy as np

_building: set[int] = set()  # Users' values whose constructor is running.

# A subclass may replace these and still mean what its parent means.
_HARMLESS = frozenset(
    ("kind", "_fields", "_foreign", "_key", "to_dict", "from_dict", "_repr_html_", "_summary")
) | {"given", "takes_missing"}


class Value:
    """Immutable and picklable, with structural equality over the attributes named in `_fields`.

    A constructor stores its attributes with `_set`. `functools.cached_property` works, and what it
    caches is neither compared nor pickled. A user's subclass may also assign attributes in its
    `__init__`, and all of those count.
    """

    _fields: ClassVar[tuple[str, ...]] = ()
    _foreign: ClassVar[bool] = False
    """Whether the class is a user's."""

    def __init_subclass__(cls) -> None:
        cls._foreign = not is_ours(cls)
        if not cls._foreign:
            return
        hooks = {
            "__new__": staticmethod(_new),
            "_key": _whole_key,
            "__getstate__": _attributes,
            "__setstate__": _restoring(library_class(cls).__setstate__),
            "__reduce__": object.__reduce__,
        }
        for name, hook in hooks.items():
            if is_ours(owner(cls, name)):
                setattr(cls, name, hook)

    def _set(self, **attributes: object) -> None:
        self.__dict__.update(attributes)

    @cached_property
    def _cache(self) -> dict[str, Any]:
        """Room for what other parts of the library derive from this value."""
        return {}

    def _key(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self._fields])

    def __setattr__(self, name: str, value: object) -> None:
        if id(self) not in _building:
            hint = "; set it in __init__" if self._foreign else ""
            raise AttributeError(f"{type(self).__name__} is immutable: cannot set {name!r}{hint}")
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable: cannot delete {name!r}")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Value) or type(other) is not type(self):
            return NotImplemented
        return self is other or self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __getstate__(self) -> dict[str, Any]:
        return dict(zip(self._fields, self._key(), strict=True))

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._set(**state)

    def __repr__(self) -> str:
        names = _attributes(self) if self._foreign else self._fields
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in names if name != "_given")
        return f"{type(self).__name__}({fields})"


def is_ours(kind: type) -> bool:
    """Whether a class is not a user's."""
    return kind is object or kind.__module__.startswith("qcformal.")


def library_class(kind: type) -> Any:
    """The nearest of the library's own value classes from which a class derives."""
    return next(base for base in kind.__mro__ if is_ours(base) and issubclass(base, Value))


def owner(kind: type, name: str) -> type:
    """The class from which this one has an attribute."""
    return next(base for base in kind.__mro__ if name in vars(base))


def replaced(kind: type, root: type) -> set[str]:
    """The library's attributes that a new subclass of `root`, or its mixins, define anew.

    They say where the subclass may mean something else than its parent.
    """
    parent = next(base for base in kind.__mro__[1:] if issubclass(base, root))
    own = {name for base in kind.__mro__ if base not in parent.__mro__ for name in vars(base)}
    plain = {name for name in own if name == "__call__" or not name.startswith("__")}
    return plain.intersection(dir(library_class(kind))) - _HARMLESS


def _new(kind: Any, /, *arguments: Any, **options: Any) -> Any:
    """A user's instance. Its class is completed only now, after a decorator such as `dataclass`."""
    if not (is_ours(owner(kind, "__init__")) or hasattr(kind.__init__, "_assigns")):
        kind.__init__ = _assigning(kind.__init__)
    if kind.__hash__ is None:
        kind.__hash__ = Value.__hash__
    return object.__new__(kind)


def _slots(kind: type) -> list[str]:
    members = (entry for base in kind.__mro__ for entry in vars(base).items())
    return [name for name, entry in members if isinstance(entry, MemberDescriptorType)]


def _restoring(restore: Callable[..., None]) -> Callable[..., None]:
    def restore_slots(value: Value, state: Mapping[str, Any]) -> None:
        restore(value, state)
        for name in state.keys() & _slots(type(value)):
            object.__setattr__(value, name, state[name])

    return restore_slots


def _assigning(constructor: Callable[..., None]) -> Callable[..., None]:
    @wraps(constructor)
    def construct(self: Value, *arguments: Any, **options: Any) -> None:
        outermost = id(self) not in _building
        _building.add(id(self))
        try:
            constructor(self, *arguments, **options)
        finally:
            if outermost:
                _building.discard(id(self))
        self._set(_given=tuple(name for name in vars(self) if name not in ("_cache", "_given")))

    vars(construct)["_assigns"] = True
    return construct


def _attributes(value: Value) -> dict[str, Any]:
    """All that a user's value holds, except what it has cached."""
    kind = type(value)
    held = (name for name in vars(value) if not hasattr(getattr(kind, name, None), "__get__"))
    slots = (name for name in _slots(kind) if hasattr(value, name))
    names = (*value._fields, *vars(value).get("_given", ()), *held, *slots)
    return {name: getattr(value, name) for name in names}


def _whole_key(value: Value) -> tuple[Any, ...]:
    return tuple((name, _comparable(entry)) for name, entry in sorted(_attributes(value).items()))


def _comparable(entry: object) -> Hashable:
    if isinstance(entry, np.ndarray):
        return entry.shape, _comparable(entry.tolist())
    if isinstance(entry, list | tuple):
        return tuple(map(_comparable, entry))
    plain = isinstance(entry, Value | Number | str | bytes | frozenset | np.generic | None)
    return entry if plain else id(entry)
