"""Groups of options, declared once and shared by commands."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def takes(**groups: Callable[..., Any]) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """In the place of each named parameter, give a command the parameters of a function.

    The command then gets what that function makes of their values.
    """

    def expand(command: Callable[..., T]) -> Callable[..., T]:
        signature = inspect.signature(command)
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = [own for name, own in signature.parameters.items() if name not in groups]
        for listed in members.values():
            parameters += [each.replace(kind=each.KEYWORD_ONLY) for each in listed.values()]

        @functools.wraps(command)
        def expanded(**values: Any) -> T:
            made = {
                name: groups[name](**{option: values.pop(option) for option in listed})
                for name, listed in members.items()
            }
            return command(**values, **made)

        return declared(expanded, parameters)

    return expand


def declared(function: Callable[..., T], parameters: list[inspect.Parameter]) -> Callable[..., T]:
    """The function, with these parameters as the ones that Typer sees."""
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function
