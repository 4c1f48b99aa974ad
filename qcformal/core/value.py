"""The base of immutable values that check their arguments and cache derived data."""

from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn


class Value:
    """Immutable and picklable, with structural equality over the attributes named in `_fields`.

    A constructor stores its attributes with `_set`. `functools.cached_property` works, and what it
    caches is neither compared nor pickled.
    """

    _fields: ClassVar[tuple[str, ...]] = ()

    def _set(self, **attributes: object) -> None:
        self.__dict__.update(attributes)

    def _key(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self._fields])

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable: cannot set {name!r}")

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
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{type(self).__name__}({fields})"
