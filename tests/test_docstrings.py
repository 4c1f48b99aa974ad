"""Each public docstring lists exactly its parameters, and has an example."""

import enum
import inspect
import re

import pytest

from docs.hooks.names import PUBLIC, members, namespaces, public, results

# The library builds these, so their constructors are not for users.
NOT_BUILT_BY_USERS = {"Answers", "Pipeline", "Transcript", "ConceptClass"}


def sections(item):
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(item) or "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def parameters(item):
    names = inspect.signature(item).parameters
    return {name for name in names if name not in ("self", "cls") and not name.startswith("_")}


def listed(section):
    heads = re.findall(r"^(\S[^:\n]*)", section, re.M)
    return {name.strip("* ") for head in heads for name in head.split(",")}


def mismatches(item, section):
    if absent := parameters(item) - listed(section):
        yield f"does not list {sorted(absent)}"
    if stale := listed(sections(item).get("Parameters", "")) - parameters(item):
        yield f"lists {sorted(stale)}, which it does not take"


def faults(item):
    """What the docstring of a public function or class lacks."""
    found, is_class = sections(item), inspect.isclass(item)
    if is_class and issubclass(item, BaseException):
        return
    if ">>>" not in found.get("Examples", ""):
        yield "has no Examples"
    if not is_class and "Returns" not in found and item.__annotations__.get("return") is not None:
        yield "has no Returns"
    if item.__name__ not in NOT_BUILT_BY_USERS and not isinstance(item, enum.EnumType):
        yield from mismatches(item, found.get("Parameters", "") + found.get("Attributes", ""))


def member_faults(cls):
    """Each member needs a docstring. One with parameters lists them, and some example uses it."""
    for name, function in members(cls).items():
        if not any(getattr(base, name).__doc__ for base in cls.__mro__ if name in vars(base)):
            yield f"{name} has no docstring"
        elif function.__doc__ and parameters(function):
            found = sections(function)
            yield from (f"{name} {m}" for m in mismatches(function, found.get("Parameters", "")))
            if "Examples" not in found and f"{name}(" not in sections(cls).get("Examples", ""):
                yield f"{name} has no Examples, and the class's do not use it"


@pytest.mark.parametrize("space", namespaces())
def test_public_docstrings_are_whole(space):
    items, wrong = list(public(namespaces()[space]).values()), []
    for item in [*items, *results(items, set())]:
        found = list(faults(item)) if item in PUBLIC else []
        found += member_faults(item) if inspect.isclass(item) else []
        wrong += [f"{item.__name__}: {fault}" for fault in found]
    assert not wrong, "\n".join(wrong)


def test_faults_are_noticed():
    def careless(x, *, seed=0) -> int:
        """A function.

        Parameters
        ----------
        x, y : int
            Not the seed.
        """

    assert list(faults(careless)) == [
        "has no Examples",
        "has no Returns",
        "does not list ['seed']",
        "lists ['y'], which it does not take",
    ]
