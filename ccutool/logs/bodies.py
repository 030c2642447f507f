"""Parses messages and HcclMsgExts as the server prints them, by name or by position."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ccutool.core.errors import CcuToolError
from ccutool.core.values import U32, integer
from ccutool.formats.queue import ext
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message, layout_of

_HEAD = {
    "opType": "op",
    "sendBuffer": "send",
    "recvBuffer": "recv",
    "dataCnt": "count",
    "strideCount": "stride",
}
_TAIL = {"selfHandleID": "handle", "seqNum": "seq", "addMsgVersion": "version", "xorCheck": "xor"}
# What follows the type, in printed order.
PRINTED_V0 = {
    **_HEAD,
    "hcclDataType": "dtype",
    "p2pSrcDestRankId": "peer",
    "valid": "valid",
    "repeatCnt": "repeat",
    "everyTurnRsp": "every_turn_rsp",
    "everyTurnWait": "every_turn_wait",
    "commDepGroupID": "dep_group",
    "commDepHandleID": "dep_handle",
    **_TAIL,
}
PRINTED_V1 = {
    **_HEAD,
    "ccOpTilingData": "tiling",
    "valid": "valid",
    "hcclDataType": "dtype",
    "repeatCnt": "repeat",
    **_TAIL,
}
PRINTED_ARRAYS = dict(
    zip(("sendCounts", "sendOffset", "recvCounts", "recvOffset"), ext.ARRAYS, strict=True)
)

_KEYS = {name.lower(): key for name, key in (PRINTED_V0 | PRINTED_V1).items()} | {
    "version": "version",
    "commtype": "type",
    "msgtype": "type",
    "preparetype": "type",
}
_NUMBER = r"0x[0-9a-f]{1,16}|-?\d{1,20}|\(nil\)"
# A value counts only with its terminator: lines are cut anywhere, even inside a number.
_PAIR = re.compile(rf"\b([a-z]\w{{3,20}})[: ] ?({_NUMBER})(?=[,.\]])", re.I | re.A)
_POSITIONAL = re.compile(
    rf"\s*((?:(?:{_NUMBER}), ?){{13}}(?:(?:{_NUMBER})\.|(?:(?:{_NUMBER}), ?){{5}}))", re.I | re.A
)
_ARRAY = re.compile(rf"({'|'.join(PRINTED_ARRAYS)}): ?((?:\d{{1,20}}, ?)*)", re.I | re.A)
_LIST = re.compile(r"\s*((?:\d{1,20}, ?)*)", re.A)
_MESSAGE = re.compile(r"\bmsg\[(?=version)|\b(?:r?msg):(?= ?\d)")
_SLOT = re.compile(r"msgpos (\d{1,2})\b")
_MODIFIED = re.compile(r"modified_?xor: ?(\d{1,20}), ?origin_xor: ?(\d{1,20})\.")


class Modified(NamedTuple):
    """The server's own report of a bad checksum."""

    computed: int
    stored: int


@lru_cache(maxsize=1024)  # the slots of a dump repeat their numbers
def _number(text: str) -> int:
    if text[0] == "(":  # (nil)
        return 0
    return int(text, 16 if "x" in text.lower() else 10)


def _message(values: dict[str, int]) -> Message:
    layout = layout_of(values.get("version", 0))
    if missing := [key for key in layout.fields if key not in values]:
        raise CcuToolError(f"cut off or damaged: no complete {missing[0]}")
    for key, field in layout.fields.items():
        # Some releases print the signed bytes through an unsigned format.
        if field.code == "b" and (128 <= values[key] <= 255 or U32 - 127 <= values[key] <= U32):
            values[key] = values[key] % 256 - 256
    return Message(**{key: field.checked(values[key]) for key, field in layout.fields.items()})


def parse_message(text: str) -> Message:
    """Parse the message at the start of `text`, in any printed form."""
    if match := _POSITIONAL.match(text):
        numbers = [_number(word.strip()) for word in match[1].rstrip(",. ").split(",")]
        keys = ["type", *(PRINTED_V1 if numbers[-2] else PRINTED_V0).values()]
        if len(numbers) != len(keys):
            raise CcuToolError(f"{len(numbers)} values do not fit version {numbers[-2]}")
        return _message(dict(zip(keys, numbers, strict=True)))
    values: dict[str, int] = {}
    for name, number in _PAIR.findall(text):
        if key := _KEYS.get(name.lower()):
            if values.setdefault(key, _number(number)) != _number(number):
                raise CcuToolError(f"damaged: two different values for {key}")
            if key == "xor":
                break
    if not values:
        raise CcuToolError("cut off or damaged: too few values for a message")
    return _message(values)


def parse_lone(lowered: str) -> Iterator[tuple[Message | Modified, int | None]]:
    """Yield the messages and checksum reports on a line outside a dump, each with its slot."""
    if "stridelen" in lowered:  # with it, the line shows another struct
        return
    if match := _MODIFIED.search(lowered):
        yield Modified(int(match[1]), int(match[2])), None
    slot = _SLOT.search(lowered)
    for match in _MESSAGE.finditer(lowered):
        if match[0] == "msg[" or "is modified" in lowered:
            text = lowered[match.end() : match.end() + 1024]
            yield parse_message(text), int(slot[1]) if slot else None


def parse_list(text: str) -> list[int]:
    """Parse the comma-terminated numbers at the start of `text`. One with no comma is dropped."""
    listed = _LIST.match(text)[1]  # type: ignore[index]
    return [int(word) for word in listed.split(",")[:-1]]


def parse_arrays(text: str) -> dict[str, tuple[int, ...]]:
    """Parse as much of an HcclMsgExt's arrays as the line holds."""
    names = {printed.lower(): name for printed, name in PRINTED_ARRAYS.items()}
    return {names[name.lower()]: tuple(parse_list(items)) for name, items in _ARRAY.findall(text)}


def parse_ext(text: str) -> Ext:
    head = {name.lower(): _number(number) for name, number in _PAIR.findall(text[:160])}
    arrays = parse_arrays(text)
    lengths = {len(arrays.get(name, ())) for name in ext.ARRAYS}
    if len(lengths | {head.get("ranksize", max(lengths))}) > 1 or 0 in lengths:
        raise CcuToolError("cut off: the four lists are not all there")
    extension = Ext.from_values(arrays)
    if "valid" in head and "xorcheck" in head:
        return replace(
            extension,
            valid=integer(head["valid"], "valid"),
            xor=integer(head["xorcheck"], "xorCheck"),
        )
    return extension
