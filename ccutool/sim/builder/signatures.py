"""Derives each method of `Program` from the `Call` classes that declare its line."""

import inspect
import keyword
from collections.abc import Iterable
from inspect import Parameter
from typing import Any, NamedTuple, get_args

from ccutool.formats.queue import ext
from ccutool.sim.builder.recorder import LANGUAGES, returns_handle
from ccutool.sim.engine.calls import Call, syntax_of
from ccutool.sim.engine.program import Pointer

_BY_TYPE = {int: "Number", bool: "bool", float: "float", str: "str", Pointer: "Address"}
# A converter's annotation says what it returns. These arguments accept something else.
_BY_NAME = {
    **dict.fromkeys(
        ("dtype", "engine", "group", "handle", "mode", "op", "other", "rank", "type"), "Key"
    ),
    **dict.fromkeys(ext.ARRAYS, "Numbers"),
    "notifies": "Number | Numbers",
}


class LineMethod(NamedTuple):
    """One method of `Program`."""

    word: str
    parameters: list[Parameter]  # without `self`; each annotation is a key of `TYPES`
    doc: str

    @property
    def name(self) -> str:
        return method_name(self.word)


def method_name(word: str) -> str:
    return f"{word}_" if keyword.iskeyword(word) else word


def _annotations(call: type[Call]) -> dict[str, Any]:
    return {
        key: annotation
        for owner in reversed(call.__mro__)
        for key, annotation in inspect.get_annotations(owner).items()
    }


def _type_name(call: type[Call], key: str) -> str:
    annotation = _annotations(call)[key]
    if key in _BY_NAME and annotation not in (int, int | None):
        return _BY_NAME[key]
    while get_args(annotation):  # unwrap `X | None`, `tuple[X, ...]` and `Annotated[X, ...]`
        annotation = get_args(annotation)[0]
    return _BY_TYPE.get(annotation, "str")


def _positional(calls: list[type[Call]]) -> Iterable[Parameter]:
    """Yield a parameter for each position, named and typed by the first call that has it."""
    syntaxes = {call: syntax_of(call) for call in calls}
    names = {call: syntax.signature.positional for call, syntax in syntaxes.items()}
    rests = {call: syntax.rest for call, syntax in syntaxes.items() if syntax.rest}
    count = min((len(names[call]) for call in rests), default=max(map(len, names.values())))
    required = min(len(syntax.signature.required) for syntax in syntaxes.values())
    for index in range(count):
        call = next(call for call in calls if index < len(names[call]))
        yield Parameter(
            names[call][index],
            Parameter.POSITIONAL_OR_KEYWORD,
            default=Parameter.empty if index < required else None,
            annotation=_type_name(call, names[call][index]),
        )
    if rests:
        # `*rest` also takes the further positions of the other calls, as in `free`.
        call = next(call for call in calls if call in rests or count < len(names[call]))
        key = names[call][count] if count < len(names[call]) else rests[call]
        name = next(iter(rests.values()))
        yield Parameter(name, Parameter.VAR_POSITIONAL, annotation=_type_name(call, key))


def _keyword_only(calls: list[type[Call]]) -> Iterable[Parameter]:
    found: dict[str, Parameter] = {}
    for call in calls:
        signature = syntax_of(call).signature
        for key in (*signature.keys, *signature.flags):
            if key not in signature.positional and key not in found:
                found[key] = Parameter(
                    key,
                    Parameter.KEYWORD_ONLY,
                    default=False if key in signature.flags else None,
                    annotation=_type_name(call, key),
                )
    return found.values()


def _doc(word: str, calls: list[type[Call]]) -> str:
    texts = [call.__doc__ for call in calls]
    if returns_handle(word):
        texts.append("Returns its handle.")
    return "\n\n".join(inspect.cleandoc(text) for text in texts if text)


def line_methods() -> list[LineMethod]:
    """Return a method for each word. One that several scenario kinds have takes all their forms."""
    by_word: dict[str, list[type[Call]]] = {}
    for language in LANGUAGES:
        for word, call in language.items():
            by_word.setdefault(word, []).append(call)
    return [
        LineMethod(word, [*_positional(calls), *_keyword_only(calls)], _doc(word, calls))
        for word, calls in sorted(by_word.items())
    ]
