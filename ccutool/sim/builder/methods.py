"""Builds the function behind each method of `Program`."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from ccutool.sim.builder.argument_types import TYPES
from ccutool.sim.builder.recorder import Recorder
from ccutool.sim.builder.signatures import LineMethod


def _with_real_type(parameter: Parameter) -> Parameter:
    type_: Any = TYPES[parameter.annotation]
    return parameter.replace(annotation=type_ | None if parameter.default is None else type_)


def build_method(declared: LineMethod, owner: type[Recorder]) -> Callable[..., str]:
    """Return a function that adds the line. The line's own syntax checks its arguments."""

    def method(self: Recorder, *arguments: object, **keys: object) -> str:
        return self._add(declared.word, arguments, keys)

    parameters = [_with_real_type(parameter) for parameter in declared.parameters]
    method.__name__, method.__qualname__ = declared.name, f"{owner.__name__}.{declared.name}"
    method.__module__, method.__doc__ = owner.__module__, declared.doc
    method.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": str}
    vars(method)["__signature__"] = Signature(
        [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *parameters], return_annotation=str
    )
    return method
