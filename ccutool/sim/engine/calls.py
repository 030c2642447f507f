"""How a scenario line is declared: a class whose annotations are its arguments.

    class Copy(Call, word="copy"):
        size: int                # by position, and required
        times: int = 1           # by position, and optional
        _: KW_ONLY
        to: Address | None = None  # only as `to=...`
        quick: bool = False      # a bare flag

A `tuple[X, ...]` takes all the words that are left. An `int` is any number and a `str` any text;
other types are `Annotated` with the function that reads them.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, get_args, get_origin

from ccutool.core.call_lines import Signature, bind
from ccutool.core.errors import CcuToolError
from ccutool.core.values import U64, integer, is_integer
from ccutool.core.wording import quote

if TYPE_CHECKING:
    from ccutool.sim.engine.scheduler import Body

# Takes an argument's text, its key, and the scenario's `Scope`.
Converter = Callable[[str, str, Any], Any]


def any_number(text: str, key: str, scope: object = None) -> int:
    """Parse an integer of up to 128 bits. The model checks its range, and reports a finding."""
    return integer(text, key, -(1 << 127), 1 << 127)


def within(low: int, high: int = U64) -> Converter:
    return lambda text, key, scope: integer(text, key, low, high)


def _real_number(text: str, key: str, scope: object) -> float:
    if is_integer(text):
        return any_number(text, key)
    try:
        return float(text)
    except ValueError:
        raise CcuToolError(f"{key} must be a number, not {quote(text)}") from None


_PLAIN: dict[type, Converter] = {
    int: any_number,
    float: _real_number,
    str: lambda text, key, scope: text,
}


def _converter(annotation: Any) -> Converter:
    if get_origin(annotation) is Annotated:
        converter: Converter = annotation.__metadata__[0]
        return converter
    return _converter(get_args(annotation)[0]) if get_args(annotation) else _PLAIN[annotation]


class Syntax(NamedTuple):
    """How a call's line is parsed, as derived from its class's annotations."""

    usage: str
    signature: Signature
    converters: dict[str, Converter]
    rest: str | None  # the argument that takes the words left over


class Call:
    """A parsed scenario line. Equal lines share one, so it must not change after `settle`."""

    word = ""

    def __init_subclass__(cls, word: str = "") -> None:
        cls.word = word

    def settle(self, scope: Any) -> None:
        """Compute whatever derives from the arguments. Called once, after parsing."""

    def run(self, actor: Any) -> "Body | None":
        """The handler. It returns a generator if the call can block."""
        raise NotImplementedError

    @classmethod
    def parse(cls, words: Iterable[str], scope: object) -> "Call":
        syntax, call = syntax_of(cls), cls()
        given = bind(cls.word, words, syntax.signature)
        for flag in given.flags:
            setattr(call, flag, True)
        for key, text in given.values.items():
            setattr(call, key, syntax.converters[key](text, key, scope))
        if syntax.rest:
            convert = syntax.converters[syntax.rest]
            setattr(
                call, syntax.rest, tuple(convert(text, syntax.rest, scope) for text in given.rest)
            )
        call.settle(scope)
        return call


def syntax_of(call: type[Call]) -> Syntax:
    if call not in _SYNTAXES:
        _SYNTAXES[call] = _derive_syntax(call)
    return _SYNTAXES[call]


def _derive_syntax(call: type[Call]) -> Syntax:
    words: dict[str, str] = {}
    converters: dict[str, Converter] = {}
    rest = None
    for owner in reversed(call.__mro__):
        keyed = False
        for key, annotation in inspect.get_annotations(owner).items():
            if annotation is KW_ONLY:
                keyed = True
            elif annotation is bool:
                words[key] = f"+{key}"
            else:
                converters[key] = _converter(annotation)
                if getattr(annotation, "__origin__", None) is tuple:
                    words[key], rest = f"{key}...", key
                elif keyed:
                    words[key] = f"{key}="
                else:
                    words[key] = f"[{key}]" if hasattr(call, key) else key
    usage = " ".join(words.values())
    return Syntax(usage, Signature(usage), converters, rest)


_SYNTAXES: dict[type[Call], Syntax] = {}


def calls_in(*modules: ModuleType) -> dict[str, type[Call]]:
    """The lines that these modules declare, by word."""
    declared = [
        item
        for module in modules
        for item in vars(module).values()
        if isinstance(item, type) and item.__module__ == module.__name__
    ]
    return {item.word: item for item in declared if issubclass(item, Call) and item.word}
