"""Reads the plain data of a pickle by interpreting its opcodes. Nothing is ever unpickled."""

import pickletools
from typing import Any

from ccutool.core import limits
from ccutool.core.errors import CcuToolError

_VALUES = {
    "BININT",
    "BININT1",
    "BININT2",
    "LONG1",
    "BINFLOAT",
    "BINUNICODE",
    "SHORT_BINUNICODE",
    "BINUNICODE8",
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_TUPLE": list, "EMPTY_DICT": dict}
_TAKEN = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2}
_TO_THE_MARK = ("TUPLE", "APPENDS", "SETITEMS")


def _put(name: str, items: list[Any], stack: list[Any]) -> None:
    if name.startswith("TUPLE"):
        stack.append(items)
    elif name.startswith("APPEND"):
        stack[-1].extend(items)
    elif all(type(key) in (str, int) for key in items[::2]):
        stack[-1].update(zip(items[::2], items[1::2], strict=True))
    else:
        raise ValueError("a key is neither text nor a number")


def _interpret(data: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}
    for count, (opcode, value, _) in enumerate(pickletools.genops(data)):
        name = opcode.name
        if count > limits.PICKLE_OPCODES:
            raise ValueError(f"more than the limit of {limits.PICKLE_OPCODES:,} opcodes")
        if name in _VALUES or name in _CONSTANTS:
            stack.append(_CONSTANTS.get(name, value))
        elif name in _EMPTY:
            stack.append(_EMPTY[name]())
        elif name in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
            memo[len(memo) if name == "MEMOIZE" else value] = stack[-1]
        elif name in ("BINGET", "LONG_BINGET"):
            stack.append(memo[value])
        elif name == "MARK":
            marks.append(len(stack))
        elif name in _TAKEN or name in _TO_THE_MARK:
            start = len(stack) - _TAKEN[name] if name in _TAKEN else marks.pop()
            items, stack[start:] = stack[start:], []
            _put(name, items, stack)
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise ValueError(f"it has the opcode {name}, which is not plain data")
    return stack[-1]


def plain_data(data: bytes) -> Any:
    """Return a pickle's lists, dicts, text and numbers. Tuples become lists.

    Values may be shared or cyclic.
    """
    try:
        return _interpret(data)
    except ValueError as error:
        raise CcuToolError(f"the pickle is cut off or refused: {error}") from None
    except (IndexError, KeyError, AttributeError):
        raise CcuToolError("the pickle is damaged") from None
