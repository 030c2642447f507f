"""The kinds of message that a program sends, and the C++ that is generated to send them.

Each message is declared once, as a class. Its fields are numbers, lists of numbers, bytes,
IntEnums, or rows: NamedTuples of numbers.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import msgspec

MESSAGES_HEADER = "ccutool/messages.h"
_CPP_TYPES: dict[object, str] = {int: "Word", list[int]: "Numbers", bytes: "const char*"}


class WireMessage(msgspec.Struct, array_like=True, tag=True, gc=False):
    """What every message has. The runtime fills these in."""

    sender: int  # its thread's id
    stack: bytes  # its return addresses, as 64-bit words

    shown: ClassVar[str] = ""  # what findings call it, if not by its class's name
    is_needed_to_run: ClassVar[bool] = False  # if it is refused, a kernel goes unchecked

    @classmethod
    def title(cls) -> str:
        return cls.shown or cls.__name__.replace("Aclrt", "aclrt").removeprefix("Ccu")


class WireNotice(WireMessage):
    """A message with no reply."""


class WireRequest(WireMessage):
    """A message whose sender waits for a status and for any number of rows."""

    row: ClassVar[Any] = int  # or a NamedTuple of numbers


class Allocation(NamedTuple):
    """A range of memory, as a row of a reply."""

    address: int
    size: int
    is_new: int = 1


def _row_struct(row: Any) -> str:
    return f"struct {row.__name__} {{ uint64_t {', '.join(row._fields)}; }};"


def _enum_class(enum: type[IntEnum]) -> str:
    members = ", ".join(f"{member.name} = {member.value}" for member in enum)
    return f"enum class {enum.__name__} : uint8_t {{ {members} }};"


def _own_fields(kind: type[WireMessage]) -> Sequence[msgspec.structs.FieldInfo]:
    return msgspec.structs.fields(kind)[len(WireMessage.__struct_fields__) :]


def _is_row(type_: object) -> bool:
    return hasattr(type_, "_fields")


def _message_struct(kind: type[WireMessage]) -> str:
    name, fields = kind.__name__, _own_fields(kind)
    members, adds = "", ""
    for field in fields:
        members += f" {_CPP_TYPES.get(field.type) or field.type.__name__} {field.name};"
        value = f"message.{field.name}"
        adds += f".add(numbers_of({value}))" if _is_row(field.type) else f".add({value})"
    frame = f"Frame(message.NAME, {len(fields)}){adds}"
    if issubclass(kind, WireRequest):
        row = "uint64_t" if kind.row is int else kind.row.__name__
        sender = f"Reply<{row}> ask(const {name}& message) {{ return {frame}.ask<{row}>(); }}"
    else:
        sender = f"void tell(const {name}& message) {{ {frame}.tell(); }}"
    return f'struct {name} {{ static constexpr auto NAME = "{name}";{members} }};\ninline {sender}'


def messages_header(kinds: Sequence[type[WireMessage]], enums: Sequence[type[IntEnum]]) -> str:
    """Return C++ with a struct for each message, and a function that sends it."""
    types = [kind.row for kind in kinds if issubclass(kind, WireRequest)]
    types += [field.type for kind in kinds for field in _own_fields(kind)]
    lines = [
        "// Generated from the messages' classes in ccutool/source.",
        "#pragma once",
        "#include <ccutool/wire.h>",
        "namespace ccutool::wire {",
        *map(_enum_class, enums),
        *map(_row_struct, dict.fromkeys(filter(_is_row, types))),
        *map(_message_struct, kinds),
        "}",
    ]
    return "\n".join(lines) + "\n"
