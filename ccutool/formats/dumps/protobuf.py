"""As much of protobuf's wire format as the exception dump's header needs."""

import re
from collections import defaultdict
from typing import Any

from ccutool.core.errors import CcuToolError
from ccutool.core.values import U64

_VARINT = re.compile(rb"[\x80-\xff]{0,9}[\x00-\x7f]")

_VARINT_WIRE, _BYTES_WIRE, _FIXED_WIRES = 0, 2, {1: 8, 5: 4}


def damaged_header() -> CcuToolError:
    return CcuToolError("the exception dump's header is damaged")


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the varint at `at`, and the offset after it."""
    if not (match := _VARINT.match(data, at)):
        raise damaged_header()
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[0])) & U64, match.end()


def read_message(data: bytes | int) -> dict[int, list[Any]]:
    """Return each field's values, as numbers or bytes. Fixed-width fields are skipped."""
    if not isinstance(data, bytes):
        raise damaged_header()
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        key, at = read_varint(data, at)
        number, wire = divmod(key, 8)
        if wire in _FIXED_WIRES:
            at += _FIXED_WIRES[wire]
            continue
        value, at = read_varint(data, at)
        if wire not in (_VARINT_WIRE, _BYTES_WIRE) or (
            wire == _BYTES_WIRE and at + value > len(data)
        ):
            raise damaged_header()
        fields[number].append(data[at : at + value] if wire == _BYTES_WIRE else value)
        at += value if wire == _BYTES_WIRE else 0
    return fields
