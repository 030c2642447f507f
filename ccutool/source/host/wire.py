"""The kinds of message that a program sends, and the C++ that is generated to send them.

Each message is declared once, as a class. Its fields are numbers, lists of numbers, or bytes.
"""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import msgspec

MESSAGES_HEADER = "ccutool/messages.h"
_CPP_TYPES: dict[object, str] = {int: "Word", list[int]: "Numbers", bytes: "const char*"}


class WireMessage(msgspec.Struct, array_like=True, tag=True, gc=False):
    """What every message has. The runtime fills these in."""

    sender: int  # its thread's id
    stack: bytes  # its return addresses, as 64-bit words

    shown: ClassVar[str] = ""  # what findings call it, if not by its class's name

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


def _message_struct(kind: type[WireMessage]) -> str:
    name = kind.__name__
    fields = msgspec.structs.fields(kind)[len(WireMessage.__struct_fields__) :]
    members = "".join(f" {_CPP_TYPES[field.type]} {field.name};" for field in fields)
    adds = "".join(f".add(message.{field.name})" for field in fields)
    frame = f"Frame(message.NAME, {len(fields)}){adds}"
    if issubclass(kind, WireRequest):
        row = "uint64_t" if kind.row is int else kind.row.__name__
        sender = f"Reply<{row}> ask(const {name}& message) {{ return {frame}.ask<{row}>(); }}"
    else:
        sender = f"void tell(const {name}& message) {{ {frame}.tell(); }}"
    return f'struct {name} {{ static constexpr auto NAME = "{name}";{members} }};\ninline {sender}'


def messages_header(kinds: Iterable[type[WireMessage]]) -> str:
    """Return C++ with a struct for each message, and a function that sends it."""
    kinds = list(kinds)
    rows = dict.fromkeys(kind.row for kind in kinds if issubclass(kind, WireRequest))
    lines = [
        "// Generated from the messages' classes in ccutool/source.",
        "#pragma once",
        "#include <ccutool/wire.h>",
        "namespace ccutool::wire {",
        *(_row_struct(row) for row in rows if row is not int),
        *map(_message_struct, kinds),
        "}",
    ]
    return "\n".join(lines) + "\n"
