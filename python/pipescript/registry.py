"""Transforms that are written in Python."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, overload

from pipescript import _native

F = TypeVar("F", bound=Callable[..., Any])


class Registry(_native.Registry):
    """The transforms that scripts can call: the standard ones, and those that you add."""

    @overload
    def transform(self, target: F, /) -> F: ...

    @overload
    def transform(
        self, /, *, name: str | None = None, output_schema: Mapping[str, Any] | None = None, filter: bool = False
    ) -> Callable[[F], F]: ...

    def transform(
        self,
        target: F | None = None,
        /,
        *,
        name: str | None = None,
        output_schema: Mapping[str, Any] | None = None,
        filter: bool = False,
    ) -> F | Callable[[F], F]:
        """Make a function, or a class with ``__call__``, a transform. Use it as a decorator.

        It is called with each datapoint's data and returns the new data. A function's further parameters are the
        transform's arguments. A class gets those in its constructor, and each stream, key and window gets a deep copy
        of the new instance. A keyword-only parameter ``t`` receives the time in seconds.

        Every output is checked against ``output_schema``, a JSON Schema. With ``filter``, raising ``SkipItem`` drops
        the datapoint.
        """

        def register(target: F) -> F:
            is_class = inspect.isclass(target)
            if is_class and "__call__" not in dir(target):
                raise TypeError(f"the class {target.__name__} needs a __call__(self, d) method to be a transform")
            call = inspect.getattr_static(target, "__call__") if is_class else target
            self._register(
                {
                    "name": name or target.__name__,
                    "description": inspect.getdoc(target) or "",
                    "callable": target,
                    "arguments": _arguments(target, takes_data=not is_class),
                    "takes_time": any(
                        parameter.name == "t" and parameter.kind is parameter.KEYWORD_ONLY
                        for parameter in _parameters(call)
                    ),
                    "filter": filter,
                    "output_schema": output_schema,
                }
            )
            return target

        return register if target is None else register(target)


def _parameters(target: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(target).parameters.values())
    except ValueError:  # Some built-in functions do not tell.
        return []


def _arguments(target: Callable[..., Any], *, takes_data: bool) -> list[tuple[str, str]]:
    arguments = []
    for at, parameter in enumerate(_parameters(target)):
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments.append((parameter.name, "repeated"))
        elif parameter.kind < parameter.VAR_POSITIONAL and (at > 0 or not takes_data):
            arguments.append((parameter.name, "required" if parameter.default is parameter.empty else "optional"))
    return arguments


default = Registry()
"""What the package's own ``run``, ``compile`` and ``transform`` use."""
